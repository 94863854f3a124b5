"""The picture that `Model.draw` gives."""

from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

from bnlang.api.drawing import graphviz
from bnlang.diagnostics import Error
from bnlang.formats import atomic_writer

_FORMATS = ("svg", "png", "dot")


class Drawing:
    """A picture. `dot` is its Graphviz source; it is laid out only when SVG or PNG is wanted."""

    def __init__(self, dot: str, subject: str) -> None:
        self.dot = dot
        self._subject = subject

    @cached_property
    def svg(self) -> str:
        return graphviz.render(self.dot, "svg").decode()

    @cached_property
    def png(self) -> bytes:
        return graphviz.render(self.dot, "png")

    def save(self, path: str | PathLike[str]) -> None:
        """Write a `.svg`, `.png` or `.dot` file."""
        format = check_destination(path)
        content = self.png if format == "png" else getattr(self, format).encode()
        with atomic_writer(Path(path)) as file:
            file.write(content)

    def __repr__(self) -> str:
        return f"<bnlang drawing of {self._subject}>"

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        try:
            return {"text/plain": repr(self), "image/svg+xml": self.svg}
        except Error as error:
            return {"text/plain": f"{self!r}\n{error}"}


def check_destination(path: str | PathLike[str]) -> str:
    """The format of the path's ending, if a drawing can be written in it here."""
    format = Path(path).suffix.lower().removeprefix(".")
    if format not in _FORMATS:
        hint = "end the name in .svg, .png or .dot"
        raise Error(f"cannot tell what kind of picture {path} is to be", hint=hint)
    if format != "dot":
        graphviz.installed_in()
    return format
