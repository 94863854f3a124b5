"""Formats a document with the printer of `bnlang fmt`."""

from lsprotocol import types

from bnlang.diagnostics import CompileError
from bnlang.lsp.documents import Desk
from bnlang.syntax.printer import format_source


def formatting(desk: Desk, params: types.DocumentFormattingParams) -> list[types.TextEdit] | None:
    """There is one layout, so the client's options are not read."""
    document = desk.current
    try:
        text = format_source(document.source)
    except CompileError:  # the diagnostics show it; saving with format-on-save must not nag
        return None
    old = document.source.text
    return [] if text == old else [document.edit(0, len(old), text)]
