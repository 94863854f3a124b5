"""Rewrites a model's own text: learnt tables, overridden params and the paths of imports."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bnlang.api.origin import Origin
from bnlang.compiler import Program, UnknownTable
from bnlang.compiler.expansion.overrides import read_overrides
from bnlang.diagnostics import Source, Span
from bnlang.formats.exporting import number_text
from bnlang.network import Array, Network, Variable
from bnlang.syntax import parse, tree
from bnlang.syntax.printer import format_source
from bnlang.syntax.spelling import quoted, spelt_state


def rewritten(program: Program, origin: Origin, folder: Path) -> str | None:
    """The text as it must stand in `folder`. None if a change belongs in an imported file."""
    source = program.source
    if source is None or any(site.span.source is not source for site in origin.learnt):
        return None
    statements = list(_statements(parse(source, bulk=True).statements))
    overrides = read_overrides(origin.params)
    params = [s for s in statements if isinstance(s, tree.Param) and s.name.span.text in overrides]
    if {param.name.span.text for param in params} != overrides.keys():
        return None
    edits = {param.value.span: overrides[param.name.span.text].span.text for param in params}
    for statement in statements:
        if isinstance(statement, tree.Import) and statement.path[0].is_quoted and origin.folder:
            edits[statement.path[0].span] = _moved(statement.path[0].text, origin.folder, folder)
    taken = _names_in_scope(statements)
    for span, variables in origin.learnt:
        edits[span] = _definition(program.network, variables[0], taken)
    parts, done = [], 0
    for span in sorted(edits, key=lambda span: span.start):
        parts += [source.text[done : span.start], edits[span]]
        done = span.end
    return format_source(Source(source.name, "".join(parts) + source.text[done:]))


def written_tables(program: Program) -> list[UnknownTable]:
    """Each table of rows, and each distribution without parents, with the variables it makes."""
    network, made_at = program.network, dict[Span, list[int]]()
    for symbol, _, span in program.names.declared.values():
        if span and symbol.role == "variable":
            made_at.setdefault(span, []).append(network.positions[symbol.name])
    sites = []
    for source in dict.fromkeys(span.source for span in made_at):
        for statement in _statements(parse(source, bulk=True).statements):
            variables = (
                made_at.get(statement.name.span) if isinstance(statement, tree.Var) else None
            )
            if variables and isinstance(statement, tree.Var) and statement.definition:
                is_prior = isinstance(statement.definition, tree.Draw) and not any(
                    map(network.parents, variables)
                )
                if is_prior or isinstance(statement.definition, tree.Table):
                    sites.append(UnknownTable(statement.definition.span, tuple(variables)))
    return sites


def _statements(statements: tuple[tree.Statement, ...]) -> Iterator[tree.Statement]:
    for statement in statements:
        yield statement
        if isinstance(statement, tree.Loop | tree.Template):
            yield from _statements(statement.body.statements)


def _moved(path: str, old: Path, new: Path) -> str:
    if Path(path).is_absolute() or old.resolve() == new.resolve():
        return quoted(path)
    return quoted(Path(os.path.relpath((old / path).resolve(), new.resolve())).as_posix())


def _names_in_scope(statements: list[tree.Statement]) -> set[str] | None:
    """The names that a state would need quotes beside. None if imports may bring in others."""
    names = set()
    for statement in statements:
        match statement:
            case tree.Import(alias=None):
                return None
            case tree.Param():
                names.add(tree.head_of(statement.name).text)
            case tree.Loop():
                names.add(statement.clause.name.text)
            case tree.Template():
                names.update(parameter.text for parameter in statement.parameters)
    return names


def _definition(network: Network, place: int, taken: set[str] | None) -> str:
    scope, table, _ = network.conditionals[place]
    *parents, variable = (network.variables[member] for member in scope)

    def spelt(owner: Variable, state: int) -> str:
        text = owner.states[state]
        may_clash = text.isidentifier() and not owner.is_bool and (taken is None or text in taken)
        return quoted(text) if may_clash else spelt_state(text)

    def outcome(row: Array) -> str:
        numbers = [number_text(number) for number in row.tolist()]
        if variable.is_bool:
            return numbers[variable.states.index("true")]
        return f"[{', '.join(numbers)}]"

    if not parents:
        return f"~ {outcome(table)}"
    rows = (
        f"{', '.join(map(spelt, parents, states))} -> {outcome(table[states])}\n"
        for states in np.ndindex(table.shape[:-1])
    )
    return f"{{\n{''.join(rows)}}}"
