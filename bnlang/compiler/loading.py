"""Finds and reads the files that a model imports."""

import os
from pathlib import Path

from bnlang import formats
from bnlang.compiler.library import library_path
from bnlang.diagnostics import CompileError, Source
from bnlang.network import Network
from bnlang.syntax import parse, tree


def is_model_text(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith(".bn")


class Loader:
    """Reads each file once. With a `fence`, no file outside that folder is read."""

    def __init__(self, fence: Path | None = None) -> None:
        self._fence = fence and Path(os.path.realpath(fence))
        self._folders: dict[Source, Path] = {}  # of the sources that may import files
        self._contents: dict[str, tree.File | Network] = {}

    def from_text(self, text: str, name: str, folder: Path | None) -> tree.File:
        source = Source(name, text.removeprefix("\ufeff"))
        if folder is not None:
            self._folders[source] = folder
        return parse(source, bulk=True)

    def from_library(self, name: str) -> tree.File | Network:
        key = f"std.{name}"
        if key not in self._contents:
            self._contents[key] = self.from_text(formats.read_text(library_path(name)), key, None)
        return self._contents[key]

    def from_path(self, path: Path) -> tree.File | Network:
        real = os.path.realpath(path)
        if real not in self._contents:
            self._contents[real] = (
                self.from_text(formats.read_text(path), str(path), path.parent)
                if is_model_text(path)
                else formats.read_network(path)
            )
        return self._contents[real]

    def imported_by(self, statement: tree.Import) -> tree.File | Network:
        first, *others = statement.path
        if first.text == "std" and len(others) == 1:
            return self.from_library(others[0].text)
        if others or not first.is_quoted:
            written = ".".join(part.text for part in statement.path)
            hint = f'write import "{written}" for a file, or import std.NAME for the library'
            raise CompileError(f"{written} is neither a file name nor a library model", None, hint)
        folder = self._folders.get(statement.span.source)
        if folder is None:
            hint = "to let it read files, compile it with base=FOLDER"
            raise CompileError("a model that is given as text imports only std.*", None, hint)
        return self.from_path(self._checked(folder / first.text))

    def _checked(self, path: Path) -> Path:
        if "\0" in str(path):
            raise CompileError("a file name cannot hold a zero byte")
        if self._fence and not Path(os.path.realpath(path)).is_relative_to(self._fence):
            raise CompileError(f"{path} is outside the base folder, so it cannot be imported")
        # Unlike those of Path, these functions never raise. Reading a pipe would never end.
        if os.path.exists(path) and not os.path.isfile(path):  # noqa: PTH110, PTH113
            raise CompileError(f"{path} is not a file")
        return path
