"""Recognises the format of a file and hands it to its reader."""

import re
from importlib import import_module
from pathlib import Path

from bnlang.diagnostics import CompileError, Source, Span, listed
from bnlang.formats.endings import FORMAT_BY_ENDING, format_of, is_foreign
from bnlang.formats.files import decode, read_bytes, read_text
from bnlang.network import Network

# Files are often misnamed, so the first words after any comments count for more than the ending.
_OPENING = re.compile(
    r"""(?: \s++ | (?://|%|\#).*+ | /\*(?s:.*?)\*/ | <[?!](?:--(?s:.*?)--|[^<>]*+)>?+ | \]> )*+
    (?: (?P<xdsl> <smile\b ) | (?P<xmlbif> < ) | (?P<dsc> belief\s+network\b )
      | (?P<bif> network\b ) | (?P<dne> bnet\b ) | (?P<net> (?:net|class)\b )
      | (?P<uai> (?:BAYES|MARKOV)\b ) )""",
    re.VERBOSE,
)
_XML_ENCODING = re.compile(rb"""\s*<\?xml[^<>]*encoding\s*=\s*["']([\w.-]+)""", re.IGNORECASE)


def read_network(path: Path) -> Network:
    """The network in a file of another tool."""
    source = _read_source(path)
    if not source.text or source.text.isspace():
        raise CompileError(f"{path} is empty", Span(source, 0, 0))
    opening = _OPENING.match(source.text)
    name = opening.lastgroup if opening else format_of(path)
    if name in (None, "bn"):
        endings = [ending for ending in FORMAT_BY_ENDING if is_foreign(Path(f"a{ending}"))]
        raise CompileError(f"cannot tell the format of {path}", hint=f"use {listed(endings, 'or')}")
    network: Network = import_module(f"bnlang.formats.{name}").read(source)
    return network


def read_uai_evidence(path: Path) -> dict[str, str]:
    """The findings in a UAI `.evid` file, such as `{"x3": "1"}`."""
    from bnlang.formats.uai import read_evidence

    return read_evidence(Source(str(path), read_text(path)))


def _read_source(path: Path) -> Source:
    """A file's text: UTF-8, unless it is XML that declares another encoding."""
    content = read_bytes(path)
    declared = _XML_ENCODING.match(content)
    encoding = declared[1].decode() if declared else "utf-8-sig"
    try:
        return decode(content, str(path), encoding)
    except (LookupError, UnicodeError):
        raise CompileError(f"cannot read {path} in the encoding it declares, {encoding}") from None
