"""Underflow, slices, dense blocks, wide gates, and models that are long or wide."""

import itertools
import math
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings

import bnlang
from bnlang.engines import job
from bnlang.engines.exact import products
from tests.engines.test_against_enumeration import best_rows, check_rows
from tests.networks import grid_tables, random_evidence, seeds, sketch
from tests.oracle import summed_to

SIGNS = """
var Class ~ 0.3
var Copy = Class
for i in 1..500 { var Sign[i] | Class { true -> 0.99; false -> 0.01 } }
for i in 501..1000 { var Sign[i] | Copy { true -> 0.99; false -> 0.01 } }
"""


def signs(true_count):
    return {f"Sign[{i}]": i <= true_count for i in range(1, 1001)}


def test_odds_beyond_a_float_come_back():
    model = bnlang.compile(SIGNS)
    for true_count in (500, 501, 499, 500):  # the first run is dense, and the rest are circuits
        odds = 0.3 / 0.7 * 99.0 ** (2 * true_count - 1000)
        evidence = signs(true_count)
        assert model.marginals(evidence)["Class"][True] == pytest.approx(odds / (1 + odds))
        assert model.query("P(Copy)", evidence)[True] == pytest.approx(odds / (1 + odds))
        best = model.query("mpe(*)", evidence)
        assert best.rows[0]["p"] == pytest.approx(max(odds, 1) / (1 + odds))
        log_false = math.log(0.7) + true_count * math.log(0.01)
        log_false += (1000 - true_count) * math.log(0.99)
        assert model.query("Z(*)", evidence).log_value == pytest.approx(
            log_false + math.log1p(odds)
        )


def test_a_tiny_posterior_keeps_its_logarithm():
    model = bnlang.compile(SIGNS)
    for true_count in (0, 1, 2):
        expected = math.log(0.3 / 0.7) + (2 * true_count - 1000) * math.log(99)
        evidence = signs(true_count)
        assert model.query("P(Class)", evidence).rows[1]["log_p"] == pytest.approx(expected)
        assert model.query("log(P(Class) ^ 2)", evidence).value == pytest.approx(2 * expected)


def test_huge_weights_do_not_overflow():
    model = bnlang.compile(
        "for i in 0..40 { var X[i] }\n"
        "for i in 1..40 { factor X[i - 1], X[i] { true, true -> 1e200; else -> 1e-200 } }"
    )
    for evidence in ({}, {"X[0]": True}, {"X[1]": True}):
        assert model.query("Z(*)", evidence).log_value == pytest.approx(8000 * math.log(10))
        assert model.query("Z(*)", evidence).to_dict()["value"] is None


@pytest.mark.parametrize("query", ["marginals(*)", "P(C0_7, C7_0)", "Z(*)", "mpe(*) with top = 4"])
def test_slices_give_the_same_answer(query):
    model, evidence = bnlang.from_tables(grid_tables(8)), {"C7_7": "a", "C3_7": "b"}
    whole = model.plan(query, evidence)
    memory = whole.peak_bytes // 3
    plan = model.plan(query, evidence, memory=memory)
    assert plan.slices > 1
    assert plan.peak_bytes <= memory
    expected, found = (model.query(query, evidence, memory=m).to_dict() for m in (None, memory))
    assert found["exact"]
    assert flattened(found) == pytest.approx(flattened(expected))


def flattened(document):
    if isinstance(document, dict | list):
        parts = document.values() if isinstance(document, dict) else document
        return [leaf for part in parts for leaf in flattened(part)]
    return [document]


def test_memory_is_a_real_bound():
    model = bnlang.from_tables(grid_tables(17))
    assert model.plan().peak_bytes > 12e6
    assert model.plan(memory="6MB").exact
    tracemalloc.start()
    model.marginals(memory="6MB")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 7e6


def test_exact_is_refused_with_the_size_needed():
    model = bnlang.from_tables(grid_tables(45))
    with pytest.raises(bnlang.BudgetExceeded, match=r"needs tables of .* entries"):
        model.marginals(method="exact")


def test_dense_blocks_and_threads_agree_with_plain_steps(monkeypatch):
    tables = grid_tables(5, states=4)
    cases = [{"C4_4": a, "C2_4": b} for a, b in ("ab", "cd", "da")]
    queries = ("marginals(*)", "mpe(*)", "map(C0_0, C4_0)")
    expected = [bnlang.from_tables(tables).query(q, e).to_dict() for e in cases for q in queries]
    monkeypatch.setattr(products, "_WORTH_THREADS", 64)
    monkeypatch.setattr(products, "_BLOCK", 64)
    model = bnlang.from_tables(tables)
    found = [model.query(query, evidence).to_dict() for evidence in cases for query in queries]
    assert flattened(found) == pytest.approx(flattened(expected))


def test_many_ties_go_to_the_first_states():
    model = bnlang.compile(
        "for i in 1..150 { var A[i] ~ 0.5; var B[i] = not A[i] }\nvar Seen ~ 0.5\nvar Also ~ 0.5"
    )
    for evidence in ({}, {"Seen": True}, {"Also": True}):
        best = model.query("mpe(*)", evidence).best
        assert {best[f"A[{i}]"] for i in range(1, 151)} == {"false"}
        assert {best[f"B[{i}]"] for i in range(1, 151)} == {"true"}


@settings(max_examples=80)
@given(seeds)
def test_the_frontier_agrees_with_enumeration(seed):
    rng = np.random.default_rng(seed)
    drawn = sketch(rng, count=7)
    evidence, weights = random_evidence(rng, drawn, 0.2)
    joint = drawn.joint() * weights
    asked = sorted(rng.permutation(7)[:4])
    if not joint.any():
        return
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(job, "_WORTH_A_FRONTIER", 0)
        patch.setattr("bnlang.engines.exact.frontier._SECONDS_PER_ENTRY", 1e-30)
        result = drawn.model().query(f"map({', '.join(f'V{v}' for v in asked)})", evidence, top=3)
    check_rows(result, best_rows(summed_to(joint, asked) / joint.sum(), 3))


def test_the_best_explanation_of_a_gate_with_300_causes():
    model = bnlang.compile(
        "for i in 1..300 { var F[i] ~ 0.01 }\nvar Alarm ~ noisy_or { F[i] -> 0.8 for i in 1..300 }"
    )
    result = model.query("mpe(* | Alarm) with top = 3")
    assert result.exact
    assert [row["states"].index("true") for row in result.rows] == [299, 298, 297]
    assert result.rows[0]["p"] == pytest.approx(0.99**299 * 0.008 / (1 - 0.992**300))


def test_unobserved_children_do_not_make_marginals_inexact():
    pairs = itertools.combinations(range(40), 2)
    lines = [f"var A{i} ~ 0.5" for i in range(40)] + [
        f"var B{i}_{j} = A{i} and A{j}" for i, j in pairs
    ]
    result = bnlang.compile("\n".join(lines)).marginals({"B0_1": True})
    assert result.exact
    assert (result["B0_2"][True], result["B5_9"][True]) == pytest.approx((0.5, 0.25))


def test_a_chain_longer_than_the_stack():
    step = {"states": ["a", "b"], "table": [[0.9, 0.1], [0.2, 0.8]]}
    tables = {f"X{i}": {**step, "parents": [f"X{i - 1}"]} for i in range(1, 3000)}
    model = bnlang.from_tables({"X0": {"states": ["a", "b"], "table": [0.5, 0.5]}, **tables})
    result = model.marginals({"X0": "b"})
    assert result.method == "polytree"
    assert result["X2999"]["a"] == pytest.approx(2 / 3)
    assert set(model.query("mpe(*)").best.values()) == {"a"}


def test_one_off_queries_do_not_import_numba():
    script = (
        "import sys, bnlang\n"
        "model = bnlang.load('std.asia')\n"
        "model.run(), model.marginals(), model.marginals(), model.query('mpe(*)')\n"
        "assert 'numba' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_an_expectation_does_not_underflow():
    model = bnlang.compile("var A ~ 1e-200; var B ~ if A then 1e-200 else 0")
    assert model.query("E(3 * B) / P(B)").value == pytest.approx(3)


@pytest.mark.parametrize("rare", [1e-60, 1e-100, 1e-150])
def test_a_circuit_is_right_on_both_sides_of_the_limit_of_floats(rare):
    model = bnlang.compile(f"""
    var A ~ 0.5
    for i in 1..3 {{ var Sign[i] ~ if A then {rare} else {2 * rare} }}
    var B ~ if A then 0.9 else 0.1""")
    for count in (0, 1, 2, 3):
        found = model.marginals({f"Sign[{i}]": True for i in range(1, count + 1)})
        assert found["A"]["true"] == pytest.approx(1 / (1 + 2**count))


def test_ties_everywhere_stay_within_the_budget():
    tables = grid_tables(12)
    for spec in tables.values():
        spec["table"] = np.full(spec["table"].shape, 0.5)
    model = bnlang.from_tables(tables)
    best = model.query("mpe(*)", time=0.3)
    assert (best.exact, set(best.best.values())) == (True, {"a"})
    with pytest.raises(bnlang.BudgetExceeded, match="so many states tie"):
        model.query("mpe(*)", top=2, time=0.3, method="exact")
