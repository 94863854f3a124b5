"""The standard library: the models in `stdlib_models/`."""

from pathlib import Path

from bnlang.diagnostics import CompileError, suggest
from bnlang.installation import STDLIB_FOLDER


def library_models() -> dict[str, str]:
    """The one-line summary of each model, by the name that follows `std.`."""
    return {name: _summary(path) for name, path in _paths().items()}


def library_path(name: str) -> Path:
    paths = _paths()
    if name not in paths:
        hint = suggest(name, list(paths), "models")
        raise CompileError(f"the standard library has no model {name}", hint=hint)
    return paths[name]


def _paths() -> dict[str, Path]:
    return {path.stem: path for path in sorted(STDLIB_FOLDER.glob("*.bn"))}


def _summary(path: Path) -> str:
    with path.open(encoding="utf-8") as file:
        return file.readline().removeprefix("#").strip()
