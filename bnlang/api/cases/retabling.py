"""A compiled program with other tables."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache

from bnlang.compiler import Program
from bnlang.compiler.queries import Ask, Formula, Operation
from bnlang.network import Factor, Network


def with_tables(program: Program, tables: Mapping[int, Factor]) -> Program:
    """The queries follow, except in the tables that their own `do` has replaced."""
    for factor in tables.values():
        factor.table.flags.writeable = False
    new = {id(program.network.conditionals[variable]): f for variable, f in tables.items()}

    @cache
    def retabled(network: Network) -> Network:
        return replace(network, factors=tuple(new.get(id(f), f) for f in network.factors))

    def followed(formula: Formula) -> Formula:
        if isinstance(formula, Ask):
            question = replace(formula.question, network=retabled(formula.question.network))
            return formula._replace(question=question)
        if isinstance(formula, Operation):
            return formula._replace(operands=tuple(map(followed, formula.operands)))
        return formula

    queries = tuple(replace(query, formula=followed(query.formula)) for query in program.queries)
    return replace(program, network=retabled(program.network), queries=queries, unknown_tables=())
