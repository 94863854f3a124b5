"""The formatter: prints the tree of a model in the one layout, with all its comments."""

import re
from functools import partial

from bnlang.diagnostics import CompileError, Error, Source
from bnlang.syntax import tree
from bnlang.syntax.depth import with_room_to_nest
from bnlang.syntax.parser import parse
from bnlang.syntax.printer.layout import Page
from bnlang.syntax.printer.statements import print_statements

BOM = "\ufeff"


def format_source(source: Source) -> str:
    """The canonical text of a model. Raises `CompileError` if it has syntax errors."""
    file = parse(source, bulk=True)
    if file.errors:
        raise CompileError.of(file.errors)
    try:
        return with_room_to_nest(partial(_checked_text, file))
    except RecursionError:
        raise Error(f"cannot format {source.name}: its expressions are nested too deeply") from None


def format_in_style(name: str, text: str) -> str:
    """As `format_source`, but a byte order mark and Windows line ends are kept."""
    formatted = format_source(Source(name, plain_text(text)))
    return BOM * text.startswith(BOM) + formatted.replace("\n", line_end_of(text))


def plain_text(text: str) -> str:
    """Without a byte order mark, and with `\\n` line ends."""
    return text.removeprefix(BOM).replace("\r\n", "\n").replace("\r", "\n")


def line_end_of(text: str) -> str:
    return "\r\n" if re.match(r"[^\r\n]*+\r\n", text) else "\n"


def _checked_text(file: tree.File) -> str:
    page, source = Page(file.comments), file.source
    print_statements(page, file.statements)
    printed = Source(source.name, page.text())
    if (
        printed.text == source.text
        or _says_the_same(file, parse(printed, bulk=True))
        or _says_the_same(parse(source), parse(printed))  # tidying can make a row a plain one
    ):
        return printed.text
    hint = "this is a fault in bnlang, not in the model; please report it"
    raise Error(f"cannot format {source.name} without changing its meaning", hint=hint)


def _says_the_same(before: tree.File, after: tree.File) -> bool:
    comments = [[comment.text.rstrip() for comment in file.comments] for file in (before, after)]
    return not after.errors and before == after and comments[0] == comments[1]
