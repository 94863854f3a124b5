"""Whether two compilations are the same model with the same queries, but for their names."""

import re
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from bnlang.compiler.passes import Compilation
from bnlang.diagnostics import Span
from bnlang.network import Network


def have_same_numbers(before: Compilation, after: Compilation) -> bool:
    pending: list[tuple[Any, Any]] = [(before.network, after.network)]
    pending.append((before.queries, after.queries))
    compared: set[tuple[int, int]] = set()  # loops share tables, and queries their network
    while pending:
        old, new = pending.pop()
        if isinstance(old, str | Span) or (id(old), id(new)) in compared:
            continue
        compared.add((id(old), id(new)))
        if type(old) is not type(new):
            return False
        if (parts := _parts(old)) is None:
            if not np.array_equal(old, new):
                return False
        elif len(parts) != len(others := _parts(new) or ()):
            return False
        else:
            pending += zip(parts, others)
    return True


def have_same_indices(before: Compilation, after: Compilation) -> bool:
    """A loop over `{A, B}` makes `X[A]` and `X[B]`, whatever else A and B may name."""
    old, new = (re.findall(r"\[.*?\]", "\n".join(each.names.declared)) for each in (before, after))
    return old == new


def _parts(value: Any) -> tuple[Any, ...] | None:
    if isinstance(value, Network):
        return value.factors
    if is_dataclass(value):
        return tuple(getattr(value, field.name) for field in fields(value))
    return value if isinstance(value, tuple) else None
