"""The command that lays .bn files out."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from bnlang.cli.terminal import show_error
from bnlang.diagnostics import CompileError, Error, Span, printable
from bnlang.formats import atomic_writer, is_foreign
from bnlang.formats.files import SAVE_AS_UTF8, UNDECODED, decode, read_bytes
from bnlang.syntax.printer import format_in_style

_STDIN = "<stdin>"


def fmt(arguments: Namespace) -> bool:
    """A fault in one file does not stop the others from being formatted."""
    succeeded = True
    for path in dict.fromkeys(path for name in arguments.files for path in _paths(name)):
        try:
            succeeded &= _format(path, only_checks=arguments.check)
        except Error as error:
            show_error(error)
            succeeded = False
    return succeeded


def _paths(name: str) -> Iterator[Path | None]:
    """None stands for stdin. In a folder, what is hidden is passed over."""
    if name == "-":
        yield None
    elif not (folder := Path(name)).is_dir():
        yield folder
    else:
        for path in sorted(folder.rglob("*.bn")):
            is_hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
            if path.is_file() and not is_hidden:
                yield path


def _format(path: Path | None, *, only_checks: bool) -> bool:
    name = str(path or _STDIN)
    if path and is_foreign(path):
        hint = f"to make one of it, run: bnlang convert {path} OUT.bn"
        raise Error(f"{path} is not a .bn file, so it cannot be formatted", hint=hint)
    old = read_bytes(path) if path else sys.stdin.buffer.read()
    new = format_in_style(name, _exact_text(old, name)).encode()
    if only_checks:
        if new != old:
            print(f"would reformat {printable(name)}")
        return new == old
    if path is None:
        sys.stdout.buffer.write(new)
    elif new != old:
        with atomic_writer(path) as file:
            file.write(new)
        print(f"reformatted {printable(name)}")
    return True


def _exact_text(content: bytes, name: str) -> str:
    """With the byte order mark and the line ends as they are."""
    source = decode(content, name)
    if stray := UNDECODED.search(source.text):
        raise CompileError("this is not UTF-8 text", Span(source, *stray.span()), SAVE_AS_UTF8)
    return content.decode()
