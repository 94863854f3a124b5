"""Matches a table's columns to variables, and its cells to states."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bnlang.api.cases.source import BadCell, Piece, Source, Spelling
from bnlang.diagnostics import Error, listed, nearest
from bnlang.network import Network, Variable
from bnlang.network.matching import spelling_of, state_of

_GAP, _UNKNOWN = -1, -2
_WITH_COMMA = re.compile(r"\s*[-+]?\d+,\d+([eE][-+]?\d+)?\s*")
_WITH_THOUSANDS = re.compile(r"\s*[-+]?[1-9]\d{0,2}([.,])\d{3}\s*")
_MANY_VALUES = 200


def match_columns(network: Network, source: Source) -> dict[int, int]:
    """Each variable's column: the one of its name, or the only one that is spelt nearly so."""
    by_spelling: dict[object, list[int]] = {}
    exact: dict[str, list[int]] = {}
    for column, name in enumerate(source.names):
        exact.setdefault(name, []).append(column)
        if name not in network.positions:
            by_spelling.setdefault(spelling_of(name), []).append(column)
    columns: dict[int, int] = {}
    owners: dict[int, str] = {}
    for name, variable in network.positions.items():
        found = exact.get(name) or by_spelling.get(spelling_of(name), [])
        if len(found) > 1:
            places = listed([str(column + 1) for column in found])
            raise Error(
                f"columns {places} of {source.name} are all {name}", hint="keep one of them"
            )
        if found and owners.setdefault(found[0], name) != name:
            message = f"column {source.names[found[0]]} could be {owners[found[0]]} or {name}"
            raise Error(message, hint="spell it exactly as the variable is")
        columns.update((variable, column) for column in found)
    if not columns:
        raise Error(
            f"no column of {source.name} is a variable of the model",
            None,
            "name the columns after the variables, in a header row",
            f"the columns are {listed(source.names)}",
            f"the variables are {listed(list(network.positions))}",
        )
    return columns


def near_misses(missing: Sequence[str], source: Source, columns: dict[int, int]) -> dict[str, str]:
    """For variables without a column, the unused columns that look meant for them."""
    used = set(columns.values())
    unused = [name for column, name in enumerate(source.names) if column not in used and name]
    pairs = ((nearest(name, missing), name) for name in unused[:_MANY_VALUES])
    return {variable: name for variable, name in pairs if variable}


class Coder:
    """Turns a piece into states: a row for each of `variables`, with -1 for a gap."""

    def __init__(
        self, variables: Sequence[Variable], columns: Sequence[int | None], spelling: Spelling
    ) -> None:
        self.variables, self.columns, self.spelling = variables, columns, spelling
        most = max((len(variable.states) for variable in variables), default=0)
        self.kind = np.int8 if most < 128 else np.int32

    def codes(self, piece: Piece, table: pa.Table) -> NDArray[np.signedinteger]:
        codes = np.full((len(self.variables), len(table)), _GAP, self.kind)
        faults = []
        for row, (variable, column) in enumerate(zip(self.variables, self.columns)):
            if column is not None and len(table):
                codes[row] = self._column_codes(variable, table.column(column))
                if codes[row].min() == _UNKNOWN:
                    faults.append((int(codes[row].argmin()), column, variable))
        if faults:
            case, column, variable = min(faults, key=lambda fault: fault[:2])
            try:
                value = _plain(table.column(column)[case : case + 1])[0].as_py()
                cell_state(variable, value, self.spelling)
            except Error as error:
                raise BadCell.of(piece.first_row + case, column, error) from None
        return codes

    def _column_codes(self, variable: Variable, column: Any) -> NDArray[Any]:
        """Each distinct value is matched once."""
        array = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
        if pa.types.is_null(array.type):
            return np.array(_GAP)
        if pa.types.is_nested(array.type):
            return np.array(_UNKNOWN)
        encoded = array if pa.types.is_dictionary(array.type) else _plain(array).dictionary_encode()
        values = _plain(encoded.dictionary)
        states = np.full(len(values) + 1, _UNKNOWN, self.kind)
        states[-1] = _GAP
        if variable.edges and len(values) > _MANY_VALUES and not self.spelling.is_comma_decimal:
            _bin_at_once(variable.edges, values, states[:-1])
        unsettled = np.flatnonzero(states == _UNKNOWN)
        for place, value in zip(unsettled, values.take(unsettled).to_pylist()):
            with suppress(Error):
                states[place] = cell_state(variable, value, self.spelling)
        indices = encoded.indices
        if indices.null_count:
            indices = indices.cast(pa.int32()).fill_null(len(values))
        return np.asarray(states.take(indices.to_numpy()))


def cell_state(variable: Variable, value: object, spelling: Spelling) -> int:
    """The state that a cell means, or -1 for a gap."""
    if isinstance(value, str) and value.strip() not in variable.states:
        grouped = _WITH_THOUSANDS.fullmatch(value)
        if grouped and (grouped[1] == ".") == spelling.is_comma_decimal:
            raise Error(
                f"{value.strip()} could be a fraction or a number of thousands",
                hint="write numbers without a thousands separator, and all with one decimal mark",
            )
        value = value.replace(",", ".") if _WITH_COMMA.fullmatch(value) else value
    state = state_of(variable, value)
    return _GAP if state is None else state


def _plain(array: Any) -> Any:
    """A short float goes by its digits: as a double, its 0.1 would be 0.10000000149."""
    is_short = pa.types.is_float32(array.type) or pa.types.is_float16(array.type)
    return array.cast(pa.string()) if is_short else array


def _bin_at_once(edges: tuple[float, ...], values: Any, states: NDArray[Any]) -> None:
    """Settles the plain numbers that lie within the edges. A column of measurements has many."""
    if not (pa.types.is_integer(values.type) or pa.types.is_floating(values.type)):
        values = values.cast(pa.string())
        is_number = pc.match_substring_regex(values, r"^-?\d+(\.\d+)?([eE][-+]?\d+)?$")
        values = pc.if_else(is_number, values, None)
    numbers = values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    is_inside = (edges[0] <= numbers) & (numbers < edges[-1]) & np.isfinite(numbers)
    states[is_inside] = np.searchsorted(edges, numbers[is_inside], side="right") - 1
