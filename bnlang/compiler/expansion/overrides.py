"""Values for params that come from outside the model: `--set name=value`, or from Python."""

import math
from collections.abc import Mapping
from numbers import Real

import numpy as np

from bnlang.compiler.values.types import number_text
from bnlang.diagnostics import CompileError, Source
from bnlang.syntax import MAX_NESTING, parse_expression, tree
from bnlang.syntax.spelling import normalised, spelt_state


def read_overrides(params: Mapping[str, object]) -> dict[str, tree.Expression]:
    return {
        normalised(str(name)): parse_expression(Source(f"<param {name}>", _written(value, name)))
        for name, value in params.items()
    }


def _written(value: object, name: str, depth: int = 0) -> str:
    """A Python value as the expression that a model would hold."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, str):
        if depth:  # so that it cannot close the list or map that it is part of
            parse_expression(Source(f"<param {name}>", value))
        return value
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Real) and abs(value) < 1e308 and not math.isnan(value):  # type: ignore[operator]
        return number_text(float(value)) if float(value).is_integer() else repr(float(value))
    if isinstance(value, list | tuple) and depth < MAX_NESTING:
        return f"[{', '.join(_written(item, name, depth + 1) for item in value)}]"
    if isinstance(value, Mapping) and depth < MAX_NESTING:
        entries = (f"{_key(k, name)}: {_written(v, name, depth + 1)}" for k, v in value.items())
        return f"{{{', '.join(entries)}}}"
    hint = "give a finite number, a list, a dict, or a string that holds an expression"
    shown = value if isinstance(value, float) or value is None else f"a {type(value).__name__}"
    raise CompileError(f"the param {name} cannot be {shown}", hint=hint)


def _key(key: object, name: str) -> str:
    return spelt_state(key) if isinstance(key, str) else _written(key, name, 1)
