"""Models on which a sampler's own weights look fine while its answer is wrong."""

import math

import numpy as np
import pytest

import bnlang

RARE = "var Rare ~ 0.00001; var Rash ~ if Rare then 0.9 else 0.00001"
RARE_IF_RASH = 0.9 / (0.9 + 0.99999)


def within_errors(number, truth):
    return abs(number.value - truth) <= 4 * number.stderr + 1e-12


def magnet(side, coupling):
    """All true and all false are two modes. By symmetry, the corner is true with chance 0.6."""
    rows = f"{{ true, true -> {coupling}; false, false -> {coupling}; else -> 1 }}"
    return bnlang.compile(f"""
    for i in 1..{side} {{ for j in 1..{side} {{ var X[i, j]: bool }} }}
    for i in 1..{side} {{ for j in 2..{side} {{
      factor X[i, j], X[i, j - 1] {rows}
      factor X[j, i], X[j - 1, i] {rows}
    }} }}
    factor X[1, 1] {{ true -> 6; false -> 4 }}
    """)


def diagnosis(causes):
    return bnlang.compile(f"""
    for d in 1..{causes} {{ var D[d] ~ 0.1 }}
    for s in 1..4 {{ var S[s] ~ noisy_or {{ D[d] -> 0.1 * s for d in 1..{causes}; leak -> 0.05 }} }}
    evidence signs {{ all(S[s] for s in 1..4) }}
    """)


@pytest.mark.parametrize("seed", range(5))
def test_importance_finds_a_rare_cause(seed):
    found = bnlang.compile(RARE).query("P(Rare = true | Rash)", method="importance", seed=seed)
    assert within_errors(found, RARE_IF_RASH)


@pytest.mark.parametrize("query", ["P(Rare | Rash)", "Z(* | Rash)"])
def test_weighting_knows_what_it_has_not_reached(query):
    with pytest.raises(bnlang.Error, match=r"has missed about 4\d% of the posterior"):
        bnlang.compile(RARE).query(query, method="likelihood_weighting", samples=2000)


def test_weighting_does_not_stop_before_it_has_met_a_rare_cause():
    model = bnlang.compile(RARE)
    found = model.query("P(Rare = true | Rash)", method="likelihood_weighting", tolerance=0.1)
    assert within_errors(found, RARE_IF_RASH)


@pytest.mark.parametrize("method", ["importance", "collapsed_weighting"])
def test_both_modes_are_weighed(method):
    found = magnet(12, 7).query("P(X[1, 1] = true)", method=method, memory="50KB", samples=4000)
    assert within_errors(found, 0.6)
    assert found.stderr < 0.05


def test_resampling_keeps_many_findings_in_reach():
    model = bnlang.compile("""
    for r in 1..3 { var X[0, r] ~ 0.5 }
    for t in 1..80 { for r in 1..3 {
      var X[t, r] ~ 0.1 + 0.25 * count(X[t - 1, c] for c in 1..3)
      var Seen[t, r] ~ if X[t, r] then 0.8 else 0.3
    } }""")
    rng = np.random.default_rng(0)
    seen = {name: rng.random() < 0.5 for name in model.variables if name.startswith("Seen")}
    for query in ("log(Z(*))", "P(X[40, 2] = true)"):
        found = model.query(query, seen, method="importance", memory="1KB", samples=50_000)
        assert within_errors(found, model.query(query, seen).value)
        assert found.details["effective_samples"] > 500


@pytest.mark.parametrize(("causes", "method"), [(8, "gibbs"), (16, "collapsed_gibbs")])
def test_chains_move_through_leaky_gates(causes, method):
    model, query = diagnosis(causes), "P(D[1] = true | signs)"
    found = model.query(query, method=method, samples=4000, burn_in=20, sampled=1, memory="20KB")
    assert within_errors(found, model.query(query).value)
    assert found.stderr < 0.03


def test_the_bounds_of_search_hold_for_what_is_too_light_to_add():
    model = bnlang.compile("var R ~ 1e-20; for i in 1..9 { var X[i] ~ if R then 0.5 else 0.4 }")
    query = "P(R and count(X[i] for i in 1..9) >= 0)"
    bounded = model.query(query, method="search").to_dict()
    assert bounded["lower"] <= 1e-20 <= bounded["upper"]


def test_rejected_rows_are_exact_under_extreme_weights():
    rng, count = np.random.default_rng(3), 7
    lines = [f"var X[{i}]: 0..2" for i in range(count)]
    for i, j in zip(*np.triu_indices(count, 1)):
        rows = [
            f"{a}, {b} -> {rng.uniform(1, 2) * 1e-140 ** ((a + b == 1) * (i == 0))}"
            for a in range(3)
            for b in range(3)
        ]
        lines.append(f"factor X[{i}], X[{j}] {{ {'; '.join(rows)} }}")
    model = bnlang.compile("\n".join(lines))
    drawn = model.sample(20_000, memory="2KB", seed=1)["X[3]"].to_pylist()
    for state, p in model.marginals()["X[3]"].items():
        assert abs(drawn.count(state) / len(drawn) - p) <= 4 * math.sqrt(p * (1 - p) / len(drawn))


def test_best_states_under_jeffreys_rule_by_search():
    model, query = bnlang.load("std.asia"), "map(Cancer | jeffrey(Xray, {true: 0.5, false: 0.5}))"
    assert dict(model.query(query, method="search")) == pytest.approx(dict(model.query(query)))


def test_a_false_assert_says_that_it_rests_on_an_estimate():
    result = bnlang.load("std.asia").query("assert P(Cancer) > 0.1", method="forward")
    assert "±" in str(result.failure)
    assert "an estimate by forward" in str(result.failure)
