"""Fits a model's tables to a table of cases."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from bnlang.api.cases.coding import Coder, match_columns, near_misses
from bnlang.api.cases.files import open_cases, pieces_of
from bnlang.api.cases.fit_report import FitReport, thin_rows
from bnlang.api.cases.retabling import with_tables
from bnlang.api.cases.source import BadCell, Piece, Source
from bnlang.api.rewriting import written_tables
from bnlang.compiler import Program, UnknownTable
from bnlang.diagnostics import Error, listed
from bnlang.engines.decision import Planner
from bnlang.engines.job import Job
from bnlang.engines.learning.em import Group, ImpossibleCase, learn
from bnlang.engines.learning.expectation import Cases
from bnlang.engines.progress import report
from bnlang.engines.request import Request
from bnlang.engines.workers import held
from bnlang.network import Factor, Network, NetworkBuilder, Scope
from bnlang.network.flattening import largest_full_table, without_helpers
from bnlang.network.matching import variables_named
from bnlang.planner.options import Options

_SMALL_GATE = 1 << 16  # entries; written out as a table, it lets complete cases be counted


@dataclass(frozen=True)
class Settings:
    prior: float = 1
    hidden: Sequence[str] = ()
    update: float | None = None
    restarts: int | None = None

    def __post_init__(self) -> None:
        for name, value in (
            ("prior", self.prior),
            ("update", self.update),
            ("restarts", self.restarts),
        ):
            if value is not None and not (isinstance(value, int | float) and 0 <= value < 1e15):
                raise Error(f"{name} must be a number, 0 or more, not {value}")


class Fitted(NamedTuple):
    program: Program
    learnt: tuple[UnknownTable, ...]  # where the source has tables that are now outdated
    report: FitReport


def _coded(coder: Coder, piece: Piece) -> Cases:
    return Cases(coder.codes(piece, piece.read()), piece.first_row)


def fit(
    program: Program,
    cases: Any,
    settings: Settings,
    options: Options,
    earlier: tuple[UnknownTable, ...],
) -> Fitted:
    """`earlier` are the tables that an earlier fit has learnt."""
    network = _with_every_axis(program.network)
    if network.potentials:
        raise Error("fit learns Bayesian networks, and this model has factors")
    sites, groups = _groups(program, network, settings, options, earlier)
    source = open_cases(cases, network.positions)
    columns = _columns(network, source, settings.hidden)
    # The visible variables come first, so those keep their places.
    plain = without_helpers(network) if _can_flatten(network) else network
    coder = Coder(
        plain.variables, [columns.get(v) for v in range(len(plain.variables))], source.spelling
    )
    try:
        report("reading the cases")
        pieces = held(partial(_coded, coder), pieces_of(source, list(columns.values())))
        found = learn(plain, groups, pieces, settings.restarts, options)
    except BadCell as cell:
        raise source.error(cell) from None
    except ImpossibleCase as case:
        words, span = source.where(case.args[0], None)
        hint = "correct the case, or the zeros in the model's own tables"
        raise Error(f"{words} is impossible under the tables that are given", span, hint) from None
    if not found.cases:
        raise Error(f"{source.name} has no cases")
    tables = {
        variable: Factor(network.conditionals[variable].scope, table, is_conditional=True)
        for group, table in zip(groups, found.tables)
        for variable in group.variables
    }
    unchanged = [name for name, variable in network.positions.items() if variable not in tables]
    summary = FitReport.of(found, thin_rows(network, groups, found.counts), unchanged)
    return Fitted(with_tables(program, tables), sites, summary)


def _can_flatten(network: Network) -> bool:
    comes_first = network.visible == tuple(range(len(network.visible)))
    return comes_first and largest_full_table(network) <= _SMALL_GATE


def _with_every_axis(network: Network) -> Network:
    """A table whose rows ignore one of its parents may have been made without that axis."""
    builder = NetworkBuilder(network)
    for variable in network.visible:
        parents = tuple(network.positions[name] for name in network.variables[variable].parents)
        factor = network.conditionals.get(variable)
        if factor and factor.scope[:-1] != parents and set(factor.scope[:-1]) <= set(parents):
            shape = [network.sizes[member] for member in (*parents, variable)]
            table = np.broadcast_to(factor.aligned((*parents, variable)), shape)
            builder.set_table(variable, parents, table.copy())
    return builder.build()


def _columns(network: Network, source: Source, hidden: Sequence[str]) -> dict[int, int]:
    unseen = set(variables_named(network, hidden))
    columns = match_columns(network, source)
    missing = [
        name for name, v in network.positions.items() if v not in columns and v not in unseen
    ]
    if missing:
        guesses = near_misses(missing, source, columns).items()
        stem = missing[0].partition("[")[0]
        has_kin = any(network.variables[v].name.startswith(f"{stem}[") for v in columns)
        shown = missing[0] if has_kin or not stem else stem
        raise Error(
            f"{source.name} has no column for {listed(missing)}",
            None,
            f"add the column or, if the variable is never observed, give --hidden {shown}",
            *(f"is the column {column} meant for {variable}?" for variable, column in guesses),
        )
    return {variable: column for variable, column in columns.items() if variable not in unseen}


def _groups(
    program: Program,
    network: Network,
    settings: Settings,
    options: Options,
    earlier: tuple[UnknownTable, ...],
) -> tuple[tuple[UnknownTable, ...], list[Group]]:
    groups = []
    for _, variables in program.unknown_tables:
        uniform = network.conditionals[variables[0]].table
        groups.append(Group(variables, settings.prior * uniform, uniform))
    if settings.update is None and not groups:
        hint = "write `~ ?` for each table to learn, or use update to adjust the existing ones"
        raise Error("this model has no table to learn", hint=hint)
    if settings.update is None:
        return program.unknown_tables, groups
    sites = dict.fromkeys([*earlier, *written_tables(program)])
    written = [site for site in sites if _is_one_table(network, site.variables)]
    shared = [site.variables for site in written] if program.source else _plain_tables(network)
    groups += _earlier_cases(network, shared, settings.update, options)
    if not groups:
        raise Error("this model has no table of rows to update")
    return (*program.unknown_tables, *written), groups


def _plain_tables(network: Network) -> list[Scope]:
    return [(variable,) for variable in network.visible if _is_one_table(network, (variable,))]


def _is_one_table(network: Network, variables: Scope) -> bool:
    """Gates and aggregates are structure, and so are rows that differ from instance to instance."""
    first, *others = (network.conditionals[variable] for variable in variables)
    has_helpers = any(network.variables[member].is_helper for member in first.scope)
    is_plain = not has_helpers and variables[0] not in network.gates
    return is_plain and all(np.array_equal(first.table, other.table) for other in others)


def _earlier_cases(
    network: Network, shared: list[Scope], count: float, options: Options
) -> list[Group]:
    """The counts that so many cases from the present model are expected to have given."""
    if not shared:
        return []
    families = [
        network.conditionals[variable].scope for variables in shared for variable in variables
    ]
    request = Request(network, (), tuple(families))
    beliefs = Job(request, Options(memory=options.memory, method="exact"), Planner()).beliefs({})
    joints = iter(np.split(beliefs.values, request.starts[1:-1]))
    groups = []
    for variables in shared:
        table = network.conditionals[variables[0]].table
        earlier = count * np.sum([next(joints) for _ in variables], axis=0).reshape(table.shape)
        groups.append(Group(variables, earlier, table))
    return groups
