"""Networks from a program's own data: a mapping of names to states, parents and tables."""

from collections.abc import Iterable, Mapping, Set
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from bnlang.diagnostics import CompileError, listed, suggest
from bnlang.formats.declarations import Definition, Family, Table
from bnlang.formats.draft import Draft
from bnlang.network import Network

_KEYS = ("states", "parents", "table")
_TOLERANCE = 1e-6 + 1e-15  # as in the language
_EXAMPLE = 'write {"A": {"states": ["x", "y"], "parents": [], "table": [0.3, 0.7]}}'


def network_from_tables(mapping: Mapping[str, Mapping[str, Any]]) -> Network:
    """The network of `{name: {"states", "parents", "table"}}`. Axes are (*parents, variable)."""
    if not isinstance(mapping, Mapping):
        raise CompileError(f"expected a mapping, not {type(mapping).__name__}", hint=_EXAMPLE)
    draft = Draft(None, _TOLERANCE)
    draft.each(mapping.items(), lambda item: _add(draft, *item))
    return draft.build()


def _add(draft: Draft, key: object, entry: object) -> None:
    name = _text(key, "the name of a variable")
    if not isinstance(entry, Mapping):
        raise CompileError(f"the entry for {name} is not a mapping", hint=_EXAMPLE)
    for field in entry:
        if field not in _KEYS:
            hint = suggest(str(field), _KEYS, "keys")
            raise CompileError(f"the entry for {name} has the unknown key {field!r}", hint=hint)
    if "states" not in entry or "table" not in entry:
        raise CompileError(f"the entry for {name} needs both states and a table", hint=_EXAMPLE)
    draft.declare(name, _texts(entry["states"], f"the states of {name}"), None)
    parents = _texts(entry.get("parents", ()), f"the parents of {name}")
    draft.define(Definition(name, parents, None, partial(_table, entry["table"])))


def _texts(values: object, what: str) -> list[str]:
    is_unordered = isinstance(values, Set) and not isinstance(values, type({}.keys()))
    if isinstance(values, str | bytes) or is_unordered or not np.iterable(values):
        raise CompileError(f"{what} must be a list, not {type(values).__name__}")
    assert isinstance(values, Iterable)
    return [value if type(value) is str else _text(value, f"each of {what}") for value in values]


def _text(value: object, what: str) -> str:
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, str):
        return str.__str__(value)  # of a subclass, such as an enum: the text itself
    if isinstance(value, Real):
        return str(value)
    raise CompileError(f"{what} must be text, a number or a bool, not {type(value).__name__}")


def _table(given: Any, family: Family) -> Table:
    try:
        table = np.asarray(given)
        if table.dtype.kind not in "biufO":
            raise TypeError
        table = table.astype(float, copy=False)
    except (TypeError, ValueError, OverflowError):
        raise CompileError(f"{family.title} is not a rectangular array of numbers") from None
    shape = (*family.parent_sizes, len(family.child.states))
    if table.shape != shape:
        axes = listed([node.name for node in (*family.parents, family.child)])
        message = f"{family.title} has the shape {table.shape}, not {shape}"
        raise CompileError(message, hint=f"it needs one axis for each of {axes}, in that order")
    return Table(table.reshape(-1, shape[-1]), lambda row: None)
