"""Finds and reads the files that a model imports."""

import os
from collections.abc import Mapping
from pathlib import Path

from bnlang import formats
from bnlang.compiler.library import library_path
from bnlang.diagnostics import CompileError, Source
from bnlang.formats.endings import format_of
from bnlang.network import Network
from bnlang.syntax import parse, tree


class Loader:
    """Reads each file once. With a `fence`, no file outside that folder is read.

    `unsaved` holds texts, by real path, that stand in for the files. `bulk` is as for `parse`.
    """

    def __init__(
        self,
        fence: Path | None = None,
        unsaved: Mapping[Path, str] | None = None,
        *,
        bulk: bool = True,
    ) -> None:
        self._fence = fence and real_path(fence)
        self._unsaved = unsaved or {}
        self._bulk = bulk
        self._folders: dict[Source, Path] = {}  # of the sources that may import files
        self._files: dict[Path | str, tree.File] = {}
        self._networks: dict[Path, Network] = {}
        self.paths: dict[Source, Path] = {}  # the real one of each source that has a file

    def from_text(self, text: str, name: str, folder: Path | None) -> tree.File:
        source = Source(name, text.removeprefix("\ufeff"))
        if folder is not None:
            self._folders[source] = folder
        return parse(source, bulk=self._bulk)

    def from_library(self, name: str) -> tree.File:
        key = f"std.{name}"
        if key not in self._files:
            path = real_path(library_path(name))
            self._files[key] = self.from_text(self._text_of(path, path), key, None)
            self.paths[self._files[key].source] = path
        return self._files[key]

    def from_model_file(self, path: Path) -> tree.File:
        real = real_path(path)
        if real not in self._files:
            self._files[real] = self.from_text(self._text_of(path, real), str(path), path.parent)
            self.paths[self._files[real].source] = real
        return self._files[real]

    def from_path(self, path: Path) -> tree.File | Network:
        if format_of(path) == "bn":
            return self.from_model_file(path)
        real = real_path(path)
        if real not in self._networks:
            self._networks[real] = formats.read_network(path)
        return self._networks[real]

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

    def _text_of(self, path: Path, real: Path) -> str:
        return self._unsaved[real] if real in self._unsaved else formats.read_text(path)

    def _checked(self, path: Path) -> Path:
        if "\0" in str(path):
            raise CompileError("a file name cannot hold a zero byte")
        if self._fence and not real_path(path).is_relative_to(self._fence):
            raise CompileError(f"{path} is outside the base folder, so it cannot be imported")
        # Unlike those of Path, these functions never raise. Reading a pipe would never end.
        if os.path.exists(path) and not os.path.isfile(path):  # noqa: PTH110, PTH113
            raise CompileError(f"{path} is not a file")
        return path


def real_path(path: Path) -> Path:
    """Unlike `Path.resolve`, this never raises. Reading the file says what is wrong with it."""
    return path if "\0" in str(path) else Path(os.path.realpath(path))
