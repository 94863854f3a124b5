"""Reads numbers out of compiled networks, without the engines."""

import numpy as np
import pytest

from bnlang.compiler import compile_text
from bnlang.diagnostics import CompileError


def weights_over(network, variables, findings=()):
    """The total weight of each joint state of `variables`, by elimination in the order given."""
    tables = [(factor.scope, factor.table) for factor in network.factors]
    tables += [((finding.variable,), finding.weights) for finding in findings]
    others = set(range(len(network.variables))) - set(variables)
    while others:
        variable = min(others, key=lambda v: (len(_neighbours(tables, v)), v))
        others.remove(variable)
        kept = tuple(_neighbours(tables, variable) - {variable})
        bucket = [entry for entry in tables if variable in entry[0]]
        tables = [entry for entry in tables if variable not in entry[0]]
        tables.append((kept, _product(bucket, kept)))
    return _product(tables, variables)


def _neighbours(tables, variable):
    return {other for scope, _ in tables if variable in scope for other in scope}


def _product(tables, kept):
    labels = {v: i for i, v in enumerate({v for scope, _ in tables for v in scope})}
    result, axes = np.array(1.0), []
    for scope, table in tables:
        own = [labels[v] for v in scope]
        result, axes = (
            np.einsum(result, axes, table, own, sorted({*axes, *own})),
            sorted({*axes, *own}),
        )
    return np.einsum(result, axes, [labels[v] for v in kept])


def prior(text, name, **options):
    """The marginal of one variable, by state."""
    network = compile_text(text, **options).network
    position = network.positions[name]
    weights = weights_over(network, (position,))
    return dict(zip(network.variables[position].states, weights / weights.sum()))


def table(text, name):
    network = compile_text(text).network
    return network.conditionals[network.positions[name]].table


def errors_of(text, **options):
    with pytest.raises(CompileError) as caught:
        compile_text(text, **options)
    return caught.value.diagnostics


def only_error(text, **options):
    (error,) = errors_of(text, **options)
    return str(error)
