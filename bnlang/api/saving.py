"""Saves a model: as its own text where that can be, and otherwise from its network."""

from pathlib import Path

from bnlang.api.origin import Origin
from bnlang.api.rewriting import rewritten
from bnlang.compiler import Program
from bnlang.diagnostics import Error, counted
from bnlang.engines.exact.directed import as_bayesian_network
from bnlang.formats import atomic_writer, is_directed_format, write_network
from bnlang.formats.endings import format_of


def save(program: Program, origin: Origin, path: Path) -> list[str]:
    if format_of(path) == "bn" and (text := rewritten(program, origin, path.parent)) is not None:
        with atomic_writer(path) as file:
            file.write(text.encode())
        return []
    for unknown in program.unknown_tables:
        raise Error(
            f"cannot write {path}: this table is still to be learned",
            unknown.span,
            "run bnlang fit first",
        )
    network, notes = program.network, []
    if network.potentials and is_directed_format(path):
        network = as_bayesian_network(network)
        notes.append("the factors were turned into the Bayesian network of the same distribution")
    if program.queries:
        queries = counted(len(program.queries), "query", "queries")
        notes.append(f"{path} holds the network alone, without the model's {queries}")
    return notes + write_network(network, path)
