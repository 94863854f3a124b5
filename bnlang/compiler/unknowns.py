"""What a model leaves open: tables to be learnt, and params to be set."""

from typing import NamedTuple

from bnlang.diagnostics import CompileError, Span, suggest
from bnlang.network import Scope


class UnknownTable(NamedTuple):
    """One `~ ?` of the text. Its variables hold one uniform table until it is learnt."""

    span: Span
    variables: Scope


def unknown_param(name: str, params: list[str]) -> CompileError:
    return CompileError(
        f"the model has no param {name} to set", hint=suggest(name, params, "params")
    )
