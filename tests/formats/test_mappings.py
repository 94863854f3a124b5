import numpy as np
import pytest

from bnlang.diagnostics import CompileError
from bnlang.formats import network_from_tables
from tests.formats.support import table, variable

COIN = {"states": ["x", "y"], "table": [0.5, 0.5]}


def test_states_become_text_and_arrays_are_copied():
    given = np.array([[0.9, 0.1], [0.2, 0.8]])
    network = network_from_tables(
        {
            "B": {"states": [False, True], "parents": ["A"], "table": given},
            "A": {"states": np.array([1, 2]), "table": [0.3, 0.7000001]},
        }
    )
    given[:] = 0
    assert [v.states for v in network.variables] == [("false", "true"), ("1", "2")]
    assert table(network, "B").tolist() == [[0.9, 0.1], [0.2, 0.8]]
    assert table(network, "A").sum() == pytest.approx(1, abs=1e-15)


def test_a_chain_longer_than_the_recursion_limit():
    links = {
        f"v{i}": {**COIN, "parents": [f"v{i - 1}"], "table": np.eye(2)} for i in range(3000, 0, -1)
    }
    assert variable(network_from_tables({**links, "v0": COIN}), "v3000").parents == ("v2999",)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"table": [0.5, 0.499]}, "sums to 0.999"),
        ({"table": [0.5, None]}, "holds nan"),
        ({"table": [[0.5, 0.5]]}, r"shape \(1, 2\), not \(2,\)"),
        ({"table": [[0.5], [0.2, 0.3]]}, "not a rectangular array"),
        ({"table": ["0.5", "0.5"]}, "not a rectangular array"),
        ({"states": "xy"}, "must be a list, not str"),
        ({"states": {"x", "y"}}, "must be a list, not set"),
        ({"states": [1, "1"]}, "the state 1 twice"),
        ({"states": ["x", None]}, "not NoneType"),
        ({"parent": []}, "did you mean parents"),
        ({"parents": ["B"]}, "not declared"),
        ({"parents": ["A"], "table": np.eye(2)}, "cycle: A -> A"),
    ],
)
def test_a_bad_entry(change, cause):
    with pytest.raises(CompileError, match=cause):
        network_from_tables({"A": COIN | change})


@pytest.mark.parametrize("mapping", [[], {}, {"A": [0.5, 0.5]}, {"A": {"states": ["x"]}}])
def test_a_bad_mapping(mapping):
    with pytest.raises(CompileError):
        network_from_tables(mapping)
