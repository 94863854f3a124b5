"""XDSL, the format of GeNIe and SMILE."""

import math
from collections.abc import Iterable, Iterator
from functools import partial
from html import escape

import numpy as np

from bnlang.diagnostics import CompileError, Source, counted
from bnlang.formats.declarations import Definition, Family, Table, unsupported
from bnlang.formats.draft import Draft
from bnlang.formats.elements import XML_DECLARATION, Element, parse_xml
from bnlang.formats.exporting import Naming, conditional, identifier, one_line, prepared, row_texts
from bnlang.formats.gates import NoisyMax, as_noisy_max, ordered_for_gates
from bnlang.formats.placement import placed
from bnlang.network import Network, Variable
from bnlang.network.graph import ancestors

_KIND_NAMES = {"mau": "multi-attribute utility", "equation": "continuous equation"}

# GeNIe wants the strongest state first. Up to this size, a gate that has it last is written as a
# table instead, which keeps the order of its states and which every tool can read.
_MOST_ROWS_FOR_A_TABLE = 1024


def read(source: Source) -> Network:
    root = parse_xml(source).children[0]
    if root.tag != "smile":
        raise CompileError(f"an XDSL file starts with <smile>, not <{root.span.text}>", root.span)
    draft = Draft(source)
    draft.each(root.one("nodes").children, partial(_read_node, draft))
    for dynamic in root.all("dynamic"):
        draft.each(dynamic.children, _refuse_temporal)
    return draft.build()


def _refuse_temporal(node: Element) -> None:
    hint = "this is a dynamic network: unroll it in GeNIe, and save the result"
    raise unsupported(node.attributes.get("id", "this"), "temporal", node.span, hint)


def _read_node(draft: Draft, node: Element) -> None:
    name = node.attributes.get("id", "")
    if node.tag not in _TABLE_READERS:
        raise unsupported(name, _KIND_NAMES.get(node.tag, node.tag), node.span)
    draft.declare(name, [state.attributes.get("id", "") for state in node.all("state")], node.span)
    read_table = partial(_TABLE_READERS[node.tag], node)
    is_gate = node.tag == "noisymax"
    draft.define(Definition(name, _words(node, "parents"), node.span, read_table, is_gate))


def _words(node: Element, tag: str) -> list[str]:
    child = node.optional(tag)
    return child.text.split() if child else []


def _cpt(node: Element, family: Family) -> Table:
    probabilities = node.optional("probabilities")
    return family.listed_table(probabilities.content if probabilities else None)


def _deterministic(node: Element, family: Family) -> Table:
    outcomes = node.one("resultingstates")
    return family.certain_table(outcomes.text.split(), outcomes.span)


def _noisy_max(node: Element, family: Family) -> Table:
    parameters, width = node.one("parameters").content, len(family.child.states)
    values = parameters.numbers(family.title)
    order = _rows_by_state(node, family)
    if len(values) != len(order) * width:
        found = f"{family.child.name} has {counted(len(values), 'parameter')}"
        hint = "it needs a row for each state of each parent, and one for the leak"
        raise CompileError(f"{found}, not {len(order) * width:,}", parameters.span, hint)
    rows = values.reshape(-1, width)[order]
    return Table(rows, lambda row: parameters.words(order[row] * width, width).span)


def _rows_by_state(node: Element, family: Family) -> list[int]:
    """Which row of `parameters` each state of each parent has, and then the leak."""
    strengths, name = _words(node, "strengths"), family.child.name
    span = (node.optional("strengths") or node).span
    if len(strengths) != sum(family.parent_sizes):
        found = f"{name} has {counted(len(strengths), 'strength')}"
        raise CompileError(f"{found}, not one for each state of each parent", span)
    order: list[int] = []
    for parent in family.parents:
        start, size = len(order), len(parent.states)
        states = [parent.indexed(index, span) for index in strengths[start : start + size]]
        if len(set(states)) < size:
            raise CompileError(f"the strengths of {name} repeat a state of {parent.name}", span)
        order += (start + np.argsort(states)).tolist()
    return [*order, len(order)]


_TABLE_READERS = {"cpt": _cpt, "deterministic": _deterministic, "noisymax": _noisy_max}


def write(original: Network, notes: list[str]) -> Iterator[str]:
    kept = [variable for variable in original.gates if _stays_a_gate(original, variable)]
    original = ordered_for_gates(original, kept, notes, strongest_first=True)
    gates = {variable: as_noisy_max(original, variable) for variable in kept}
    network = prepared(original, Naming("XDSL", identifier, identifier), notes)
    yield f'{XML_DECLARATION}\n<smile version="1.0" id="Network" numsamples="10000">\n  <nodes>'
    for position in ancestors(network, network.visible):  # GeNIe wants parents first
        if not network.variables[position].is_helper:
            labels = original.variables[position].states
            yield from _node(network, position, labels, gates.get(position))
    yield '  </nodes>\n  <extensions>\n    <genie version="1.0" app="bnlang" name="Network">'
    for position, (x, y) in placed(network).items():
        yield f'      <node id="{network.variables[position].name}">'
        yield f"        <name>{escape(one_line(original.variables[position].name))}</name>"
        yield '        <interior color="e5f6f7" />\n        <outline color="000080" />'
        yield '        <font color="000000" name="Arial" size="8" />'
        yield f"        <position>{x} {y} {x + 120} {y + 50}</position>\n      </node>"
    yield "    </genie>\n  </extensions>\n</smile>"


def _stays_a_gate(network: Network, variable: int) -> bool:
    if (gate := as_noisy_max(network, variable)) is None:
        return False
    rows = math.prod(network.sizes[parent] for parent in gate.draws)
    return network.gates[variable].strongest_first or rows > _MOST_ROWS_FOR_A_TABLE


def _node(
    network: Network, position: int, labels: Iterable[str], gate: NoisyMax | None
) -> Iterator[str]:
    variable, tag = network.variables[position], "noisymax" if gate else "cpt"
    yield f'    <{tag} id="{variable.name}">'
    for state, label in zip(variable.states, labels):
        shown = "" if label == state else f' label="{escape(one_line(label))}"'
        yield f'      <state id="{state}"{shown} />'
    if gate:
        yield from _parents([network.variables[parent] for parent in gate.draws])
        yield from _gate_parameters(gate)
    else:
        _, parents, table = conditional(network, position)
        yield from _parents(parents)
        yield _listed("probabilities", map(" ".join, row_texts(table)))
    yield f"    </{tag}>"


def _parents(parents: list[Variable]) -> Iterator[str]:
    if parents:
        yield _listed("parents", [parent.name for parent in parents])


def _gate_parameters(gate: NoisyMax) -> Iterator[str]:
    # Each parent's last row must be that of a state with no effect.
    orders = [np.argsort(~draw[:, :-1].any(axis=1), kind="stable") for draw in gate.draws.values()]
    if orders:
        yield _listed("strengths", map(str, np.concatenate(orders).tolist()))
    rows = [draw[order] for draw, order in zip(gate.draws.values(), orders)]
    yield _listed("parameters", map(" ".join, row_texts(np.vstack([*rows, gate.leak]))))


def _listed(tag: str, words: Iterable[str]) -> str:
    return f"      <{tag}>{' '.join(words)}</{tag}>"
