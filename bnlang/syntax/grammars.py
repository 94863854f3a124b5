"""Builds the LALR parsers of the files in `grammar/`."""

from typing import Any

import platformdirs
from lark import Lark

from bnlang.installation import GRAMMAR_FOLDER


def load_grammar(name: str, **options: Any) -> Lark:
    """The parser for `grammar/NAME.lark`, with Lark's `options`."""
    text = (GRAMMAR_FOLDER / f"{name}.lark").read_text(encoding="utf-8")
    try:
        # Lark unpickles its cache, so it must not sit in a folder that other users can write.
        folder = platformdirs.user_cache_path("bnlang", ensure_exists=True)
        return Lark(text, parser="lalr", cache=str(folder / f"{name}.lark-cache"), **options)
    except OSError:  # a read-only home folder costs time, nothing else
        return Lark(text, parser="lalr", **options)
