"""Reads the evidence that `--evidence` names."""

from collections.abc import Mapping
from pathlib import Path

from bnlang.diagnostics import Error, listed
from bnlang.network import Network, Variable
from bnlang.network.matching import observations, spelling_of, variable_named

_COLUMNS = ("variable", "value")


def read_evidence(path: Path, variables: Mapping[str, Variable]) -> dict[str, str]:
    """Each observed variable's state, from a UAI `.evid` file or a table."""
    network = Network(tuple(variables.values()), ())
    if path.name.lower().removesuffix(".gz").endswith(".evid"):
        from bnlang.formats import read_uai_evidence

        given = read_uai_evidence(path)
        try:
            observed = observations(network, given)
        except Error as error:
            [fault] = error.diagnostics
            raise Error(f"in {path}: {fault.message}", None, fault.hint, *fault.notes) from None
    else:
        observed = _from_table(path, network)
    return {network.variables[v].name: network.variables[v].states[s] for v, s in observed.items()}


def _from_table(path: Path, network: Network) -> dict[int, int]:
    from bnlang.api.cases.coding import cell_state
    from bnlang.api.cases.files import open_cases, pieces_of
    from bnlang.api.cases.source import BadCell

    source = open_cases(path, _COLUMNS)
    spellings = list(map(spelling_of, source.names))
    if not all(spellings.count(column) == 1 for column in _COLUMNS):
        message = f"{path} must have the columns variable and value, but has {listed(source.names)}"
        raise Error(message, hint="start it with the line: variable,value")
    columns = [spellings.index(column) for column in _COLUMNS]
    tables = (piece.read() for piece in pieces_of(source, columns))
    pairs = (pair for table in tables for pair in zip(*(table[c].to_pylist() for c in columns)))
    observed: dict[int, int] = {}
    for row, (name, value) in enumerate(pairs):
        if not str(name or "").strip() and not str(value or "").strip():
            continue
        column = columns[0]
        try:
            variable = variable_named(network, name)
            column = columns[1]
            state = cell_state(network.variables[variable], value, source.spelling)
            if state >= 0 and observed.setdefault(variable, state) != state:
                raise Error(f"an earlier row gives {name} another state")
        except Error as error:
            raise source.error(BadCell.of(row, column, error)) from None
    return observed
