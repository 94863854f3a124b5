"""What is written reads back as the same network, and every change of name is reported."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from bnlang.compiler import compile_text
from bnlang.diagnostics import Error, Source
from bnlang.formats import network_from_tables, read_network, write_network
from bnlang.network.full_table import full_table
from bnlang.syntax.printer import format_source
from tests.formats.support import SAMPLES, joint, saved_and_loaded, variable
from tests.oracle import joint_weights

ENDINGS = ["bn", "bif", "xmlbif", "net", "xdsl", "uai"]
AWKWARD = r"""
    a b A true false else _ rest uniform leak bool inf P var type table default property node net
    0 1 01 1.0 -1 -0 1e3 1..2 <7.5 a,b a;b a|b (a) [0,5) {a} a\ \" // /* % # & ]]> a[1] a[1,b].c
    a[01] a[in] a.b é 日本 -> a_2 AB
"""
NAMES = st.sampled_from([*AWKWARD.split(), "e\u0301", " a", "a  b", "a\nb", " "]) | st.text(
    min_size=1, max_size=3
)
STATES = st.lists(NAMES, min_size=1, max_size=3, unique=True) | st.sampled_from(
    [["false", "true"], ["true", "false"], ["0", "1", "2"], ["1", "0"], ["a", "b"]]
)


@st.composite
def networks(draw):
    """Small networks whose rows often repeat, are certain, or hold tiny numbers."""
    rng, entries = np.random.default_rng(draw(st.integers(0, 999))), {}
    for name in draw(st.lists(NAMES, min_size=1, max_size=4, unique=True)):
        states = draw(STATES)
        parents = [other for other in draw(st.permutations(list(entries))) if draw(st.booleans())]
        rows = rng.random((3, len(states))) ** rng.choice([1, 60], (3, 1))
        rows = np.vstack([rows / rows.sum(axis=1, keepdims=True), np.eye(len(states))])
        shape = [len(entries[parent]["states"]) for parent in parents]
        choices = rng.choice(rng.choice(len(rows), 3), shape)
        entries[name] = {"states": states, "parents": parents, "table": rows[choices]}
    return network_from_tables(entries)


@pytest.mark.parametrize("ending", ENDINGS)
@settings(max_examples=80, derandomize=True, deadline=None, database=None)
@given(network=networks())
def test_round_trip(ending, tmp_path_factory, network):
    path = tmp_path_factory.getbasetemp() / f"round_trip.{ending}"
    loaded, notes = saved_and_loaded(network, path)
    assert (loaded.variables == network.variables) == (not notes)
    for position, factor in network.conditionals.items():
        assert loaded.conditionals[position].scope == factor.scope
        assert_array_equal(loaded.conditionals[position].table, factor.table)
    if ending == "bn":
        text = path.read_text(encoding="utf-8")
        assert format_source(Source("a.bn", text)) == text


def test_the_bn_written_is_what_a_person_would_write(tmp_path):
    yes_no, rare, likely = ["yes", "no"], [0.05, 0.95], [0.9, 0.1]
    network = network_from_tables(
        {
            "Sky": {"states": ["sun", "cloud", "rain"], "table": [0.5, 0.3, 0.2]},
            "Hose": {"states": yes_no, "table": [0.5, 0.5]},
            "Wet": {
                "states": yes_no,
                "parents": ["Sky", "Hose"],
                "table": [[[0.8, 0.2], rare], [[1, 0], rare], [likely, likely]],
            },
            "Slip[1]": {
                "states": [False, True],
                "parents": ["Wet"],
                "table": [[0.75, 0.25], [1, 0]],
            },
        }
    )
    assert write_network(network, tmp_path / "a.bn") == []
    assert (tmp_path / "a.bn").read_text() == (
        "type YesNo = {yes, no}\n\n"
        "var Sky: {sun, cloud, rain} ~ {sun: 0.5, cloud: 0.3, rain: 0.2}\n"
        "var Hose: YesNo ~ uniform\n\n"
        "var Wet: YesNo | Sky, Hose {\n"
        "  sun,   yes -> [0.8,  0.2]\n"
        "  cloud, yes -> yes\n"
        "  rain,  _   -> [0.9,  0.1]\n"
        "  else       -> [0.05, 0.95]\n"
        "}\n\n"
        "var Slip[1] | Wet {\n  yes -> 0.25\n  no  -> 0\n}\n"
    )


LOWERED = """
for i in 1..3 { var Up[i] ~ 0.2 * i }
var Sky: {sun, cloud, rain} ~ [0.5, 0.3, 0.2]
var Count = count(Up[i] for i in 1..3)
var Alarm ~ noisy_or { Up[1] -> 0.8; Sky = rain and not Up[2] -> 0.3; leak -> 0.01 }
var Pain: {none, mild, severe} ~ noisy_max {
  Sky = rain  -> {mild: 0.6, none: rest}
  Sky != sun  -> {severe: 0.1, none: rest}
  Alarm       -> mild
}
var Heat: bins(-inf, 0, 2.5, inf) ~ normal(Count, 1)
"""


@pytest.mark.parametrize("ending", ENDINGS)
def test_helpers_never_show(ending, tmp_path):
    network = compile_text(LOWERED).network
    loaded, _ = saved_and_loaded(network, tmp_path / f"a.{ending}.gz")
    assert len(network.visible) < len(network.variables)
    assert_allclose(joint(loaded), joint(network), rtol=1e-12)


def test_bn_keeps_gates_and_bins(tmp_path):
    network = compile_text(LOWERED).network
    loaded, notes = saved_and_loaded(network, tmp_path / "a.bn")
    assert not notes
    assert {loaded.variables[position].name for position in loaded.gates} == {"Alarm", "Pain"}
    assert variable(loaded, "Heat") == variable(network, "Heat")


def test_a_gate_from_genie_stays_a_gate(tmp_path):
    network = read_network(SAMPLES / "cellar.xdsl")
    same, notes = saved_and_loaded(network, tmp_path / "a.xdsl")
    assert (list(same.gates), notes) == ([2], [])
    assert_array_equal(joint(same), joint(network))
    turned, notes = saved_and_loaded(network, tmp_path / "a.bn")
    assert "Water are listed in reverse" in notes[0]
    assert (list(turned.gates), variable(turned, "Water").states) == ([2], ("dry", "damp", "flood"))
    assert_allclose(joint(turned)[..., ::-1], joint(network))


def gate_with_causes(count):
    return compile_text(
        f"for i in 1..{count} {{ var F[i] ~ 0.1 }}\n"
        f"var A ~ noisy_or {{ F[i] -> 0.01 * i for i in 1..{count}; F[1] -> 0.5; leak -> 0.1 }}\n"
        "var B | A { true -> 0.75; false -> 0.5 }"
    ).network


def test_a_large_gate_is_turned_round_for_xdsl(tmp_path):
    network = gate_with_causes(11)
    loaded, notes = saved_and_loaded(network, tmp_path / "a.xdsl")
    assert list(loaded.gates) == [11]
    assert "listed in reverse" in notes[0]
    gate, child = (network.positions[name] for name in "AB")
    assert_allclose(full_table(loaded, 11).table[..., ::-1], full_table(network, gate).table)
    assert_array_equal(full_table(loaded, 12).table[::-1], full_table(network, child).table)


def test_a_table_past_the_limit_is_refused_and_leaves_no_file(tmp_path):
    with pytest.raises(Error, match="full table of A is past the limit"):
        write_network(gate_with_causes(40), tmp_path / "a.bif")
    assert not list(tmp_path.iterdir())


MARKOV = """
var A; var B: 1..3; var C | A { true -> 0.25; false -> 0.5 }
factor B, A { 1, _ -> 7; 2, true -> 1e-200; else -> 0.5 }
factor C { else -> 3 }
"""


@pytest.mark.parametrize("ending", ["bn", "uai"])
def test_a_markov_network_keeps_its_weights(ending, tmp_path):
    network = compile_text(MARKOV).network
    loaded, _ = saved_and_loaded(network, tmp_path / f"a.{ending}")
    assert_allclose(joint_weights(loaded), joint_weights(network), rtol=1e-15)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("a.bif", "Markov network"), ("a.dne", "names no format"), ("absent/a.bn", "no such file")],
)
def test_what_cannot_be_written(name, cause, tmp_path):
    with pytest.raises(Error, match=cause):
        write_network(compile_text(MARKOV).network, tmp_path / name)


def test_a_model_with_no_variables_is_not_written(tmp_path):
    with pytest.raises(Error, match="no variables"):
        write_network(compile_text("param p = 1").network, tmp_path / "a.uai")


def test_renaming_is_reported_and_never_merges_names(tmp_path):
    entry = {"states": ["<5", "lt_5"], "table": [0.5, 0.5]}
    loaded, notes = saved_and_loaded(network_from_tables({"a b": entry}), tmp_path / "a.xdsl")
    assert variable(loaded, "a_b").states == ("lt_5_2", "lt_5")
    assert "'a b' is a_b" in notes[0]
    assert "'<5' of a b is lt_5_2" in notes[1]
