"""Hugin's NET language."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import pairwise, product

import numpy as np

from bnlang.diagnostics import CompileError, Source
from bnlang.formats.declarations import Definition, Family, Table, unsupported
from bnlang.formats.draft import Draft
from bnlang.formats.exporting import (
    Conditional,
    Naming,
    conditional,
    identifier,
    one_line,
    prepared,
    row_texts,
)
from bnlang.formats.parsing import Attributes, Block, attributes, blocks, parse
from bnlang.formats.placement import placed
from bnlang.formats.snippets import STRING, shown
from bnlang.network import BOOL_STATES, Network
from bnlang.syntax.spelling import quoted

_COMMENTS = rf"{STRING}?|(%.*)"
_KEYWORD = re.compile(
    "class|continuous|decision|discrete|function|instance|net|node|potential|temporal|utility"
)


def read(source: Source) -> Network:
    tree = parse("net", source, _COMMENTS)
    classes = list(blocks(tree, "class"))
    draft = Draft(source)
    for scope in (tree, *classes):
        draft.each(blocks(scope, "instance"), _refuse_instance)
    draft.stop_if_faulty()
    if len(classes) > 1:
        raise CompileError("this file holds more than one class", classes[1].children[0].span)
    for scope in (tree, *classes):
        draft.each(blocks(scope, "node"), partial(_declare, draft))
        draft.each(blocks(scope, "potential"), partial(_define, draft))
    return draft.build()


def _refuse_instance(block: Block) -> None:
    name, class_name, *_ = block.children
    message = f"{name.text} is an instance of the class {class_name.text}, which bnlang cannot hold"
    raise CompileError(message, name.span, "unfold the classes in Hugin, and save a flat NET file")


def _declare(draft: Draft, block: Block) -> None:
    kind, name, *_ = block.children
    if unusual := [word for word in kind.text.split() if word not in ("discrete", "node")]:
        raise unsupported(name.text, " ".join(unusual), name.span)
    draft.declare(name.text, _states(attributes(block)), name.span)


def _states(node: Attributes) -> list[str]:
    """The labels of the states. Hugin shows a state with an empty label by its value."""
    labels, values, subtype = (
        node.names("states"),
        node.names("state_values"),
        node.names("subtype"),
    )
    if subtype == ["boolean"]:
        values = list(BOOL_STATES)
    elif subtype == ["interval"]:
        values = [f"{low} - {high}" for low, high in pairwise(values)]
    if labels and len(values) != len(labels):
        values = [str(position) for position in range(len(labels))]
    return [label or value for label, value in zip(labels, values)] if labels else values


def _define(draft: Draft, block: Block) -> None:
    heading = block.children[0]
    children, _, parents = heading.text[1:-1].replace(",", " ").partition("|")
    if len(children.split()) != 1:
        message = f"expected `(child | parents)`, not {shown(heading.text)}"
        raise CompileError(message, heading.span, "a potential defines exactly one node")
    read_table = partial(_table, attributes(block))
    draft.define(Definition(children.strip(), parents.split(), heading.span, read_table))


def _table(potential: Attributes, family: Family) -> Table:
    if potential.get("data") is None and potential.get("model_data") is not None:
        hint = "bnlang does not evaluate model_data: generate the table in Hugin, and save again"
        raise family.missing_table(hint)
    rows, locate = family.listed_table(potential.get("data"))
    # Hugin reads counts as shares, and saves a table that was never filled in as all ones.
    are_counts = ((rows == np.round(rows)) & (rows >= 0) & (rows < 2**53)).all(axis=1)
    are_counts &= rows.any(axis=1)
    rows[are_counts] /= rows[are_counts].sum(axis=1, keepdims=True)
    return Table(rows, locate)


def write(original: Network, notes: list[str]) -> Iterator[str]:
    network = prepared(original, Naming("NET", _node_name, one_line), notes)
    yield "net\n{\n  node_size = (100 40);\n}"
    for position, (x, y) in placed(network).items():
        variable = network.variables[position]
        yield f"\nnode {variable.name}\n{{"
        yield f"  label = {quoted(one_line(original.variables[position].name))};"
        yield f"  position = ({x} {y});"
        yield f"  states = ({' '.join(map(quoted, variable.states))});\n}}"
    for position in network.visible:
        yield from _potential(conditional(network, position))


def _node_name(name: str) -> str:
    if _KEYWORD.fullmatch(name):
        return f"{name}_"
    return name if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) else identifier(name)


def _potential(definition: Conditional) -> Iterator[str]:
    variable, parents, table = definition
    given = " | " + " ".join(parent.name for parent in parents) if parents else ""
    yield f"\npotential ({variable.name}{given})\n{{\n  data ="
    sizes = table.shape[:-1]
    for index, numbers in zip(product(*map(range, sizes)), row_texts(table)):
        # One pair of brackets for each axis: it opens at its first state and closes at its last.
        opened = _trailing([at == 0 for at in index])
        closed = _trailing([at == size - 1 for at, size in zip(index, sizes)])
        start = ("(" * opened).rjust(len(sizes) + 4)
        yield f"{start}({' '.join(numbers)}){')' * closed}{';' if closed == len(sizes) else ''}"
    yield "}"


def _trailing(flags: list[bool]) -> int:
    """How many of the last flags are set."""
    return [*reversed(flags), False].index(False)
