"""Approximate methods against enumeration. Tolerances come from their own standard errors."""

import math

import numpy as np
import pytest
from hypothesis import given, settings

import bnlang
from bnlang.engines import threads
from bnlang.engines.progress import reporting_to
from tests.engines.test_against_enumeration import EVIDENCE, no_evidence, observation
from tests.networks import grid_tables, seeds, sketch
from tests.oracle import summed_to

DIRECTED = ["rejection", "likelihood_weighting"]
WEIGHTED = [*DIRECTED, "importance", "collapsed_weighting"]
SAMPLERS = [*WEIGHTED, "gibbs", "collapsed_gibbs"]
GRID = bnlang.from_tables(grid_tables(6))
CORNERS = {"C5_5": "a", "C5_0": "b", "C0_5": "a", "C3_3": "b"}


def case(seed, evidence, **kinds):
    rng = np.random.default_rng(seed)
    drawn = sketch(rng, **kinds)
    text, joint = evidence(rng, drawn)
    return drawn, f" | {text}" if text else "", joint


def questions(joint, given, has_total):
    """Queries, each with its true answer."""
    pair = summed_to(joint / joint.sum(), [0, joint.ndim - 1])
    both = f"V0 = s0, V{joint.ndim - 1} = s0"
    yield f"P(V0, V{joint.ndim - 1}{given})", pair.ravel()
    yield f"P({both}{given})", pair[0, 0]
    yield (
        f"E(2 * (V0 = s0) + (V{joint.ndim - 1} = s0){given})",
        2 * pair[0].sum() + pair[:, 0].sum(),
    )
    yield (
        f"marginals(*{given})",
        np.concatenate([summed_to(joint, [v]) for v in range(joint.ndim)]) / joint.sum(),
    )
    if has_total:
        yield f"Z(*{given})", joint.sum()


def column(result, field):
    """One field of a result, such as `stderr`, as a flat array. `p` is the value itself."""
    document = result.to_dict()
    if document["kind"] == "table":
        return np.array([row[field] for row in document["rows"]])
    if document["kind"] == "marginals":
        maps = document["marginals" if field == "p" else field]
        return np.array([p for states in maps.values() for p in states.values()])
    return np.array([document["value" if field == "p" else field]])


@pytest.mark.parametrize("method", SAMPLERS)
@pytest.mark.parametrize("evidence", EVIDENCE)
@settings(max_examples=8)
@given(seeds)
def test_samplers_are_within_their_errors(method, evidence, seed):
    drawn, given, joint = case(seed, evidence, has_factors=method not in DIRECTED and seed % 3 == 0)
    model = drawn.model()
    if not joint.any():
        with pytest.raises(bnlang.Error, match=r"impossible|weight 0"):
            model.query(f"marginals(*{given})", method=method)
        return
    for query, truth in questions(joint, given, method in WEIGHTED):
        result = model.query(
            query, method=method, samples=40_000 if method == "rejection" else 4000
        )
        if not result.exact:  # the zeros alone may settle it
            assert result.method == method
            assert np.all(
                np.abs(column(result, "p") - truth) <= 5 * column(result, "stderr") + 1e-9
            )


@pytest.mark.parametrize("evidence", EVIDENCE)
@settings(max_examples=15)
@given(seeds)
def test_search_bounds_hold_and_close(evidence, seed):
    drawn, given, joint = case(seed, evidence, has_factors=seed % 3 == 0)
    model = drawn.model()
    for query, truth in questions(joint, given, True) if joint.any() else ():
        loose = model.query(query, method="search", samples=3)
        assert np.all(column(loose, "lower") <= truth + 1e-13)
        assert np.all(column(loose, "upper") >= truth - 1e-13)
        tight = model.query(query, method="search", tolerance=1e-9)
        for field in ("p", "lower", "upper"):
            assert column(tight, field) == pytest.approx(truth, abs=1e-8, rel=1e-8)


def test_search_bounds_hold_with_split_buckets():
    exact = GRID.query("P(C2_2)", CORNERS).array
    widths = []
    for samples in (100, 10_000):
        result = GRID.query(
            "P(C2_2)",
            CORNERS,
            method="search",
            samples=samples,
            memory=3_000_000 * (samples > 100) + 2000,
        )
        assert np.all((column(result, "lower") <= exact) & (exact <= column(result, "upper")))
        widths.append((column(result, "upper") - column(result, "lower")).max())
    assert widths[1] < widths[0]


@pytest.mark.parametrize("evidence", [no_evidence, observation])
@given(seeds)
def test_loopy_is_exact_on_a_polytree(evidence, seed):
    drawn, given, joint = case(seed, evidence, is_polytree=True, has_factors=seed % 3 == 0)
    for query, truth in questions(joint, given, True) if joint.any() else ():
        if "= s0, " not in query:  # that event would close a loop
            result = drawn.model().query(query, method="loopy")
            assert not result.exact
            assert result.details["converged"]
            assert column(result, "p") == pytest.approx(truth, abs=1e-8)


def test_loopy_says_when_it_has_not_converged():
    result = GRID.marginals(CORNERS, method="loopy", iterations=2)
    assert result.details == {"converged": False, "iterations": 2}
    assert "did NOT converge" in str(result)


@pytest.mark.parametrize("method", SAMPLERS)
def test_intervals_cover(method):
    exact = column(GRID.marginals(CORNERS), "p")
    covered = []
    for seed in range(40):
        result = GRID.marginals(
            CORNERS, method=method, samples=4000, seed=seed, burn_in=20, memory=50_000
        )
        errors = column(result, "stderr")
        covered += list((np.abs(column(result, "p") - exact) <= 1.96 * errors)[errors > 0])
    assert 0.88 < np.mean(covered) < 0.99


@pytest.mark.parametrize("method", SAMPLERS)
def test_threads_do_not_move_an_estimate(method, monkeypatch):
    found = []
    for cores in (1, 3):
        monkeypatch.setattr(threads, "core_count", lambda cores=cores: cores)
        found.append(
            GRID.marginals(CORNERS, method=method, samples=3001, seed=5, burn_in=5).to_dict()
        )
    assert found[0] == found[1]
    assert (found[0]["samples"], found[0]["stopped_by"]) == (3001, "samples")


def test_a_run_that_stopped_by_tolerance_repeats_from_its_count():
    first = GRID.query("P(C2_2)", CORNERS, method="likelihood_weighting", tolerance=0.01)
    assert first.details["stopped_by"] == "tolerance"
    assert max(first.stderr.values()) <= 0.01
    again = GRID.query("P(C2_2)", CORNERS, method=first.method, samples=first.details["samples"])
    assert dict(again) == dict(first)


def test_an_interrupt_gives_the_estimate_so_far():
    def interrupt(activity, share_done):
        if activity == "forward":
            raise KeyboardInterrupt

    with reporting_to(interrupt):
        result = GRID.query("P(C2_2)", method="forward", tolerance=1e-9)
    assert result.details["stopped_by"] == "interrupt"


def test_an_unseen_state_has_an_error_and_an_impossible_one_has_none():
    model = bnlang.compile("var A: {common, rare, never} ~ {rare: 1e-9, common: rest}")
    result = model.query("P(A)", method="forward", samples=1000)
    assert (result["rare"], result["never"], result.stderr["never"]) == (0, 0, 0)
    assert 0.001 < result.stderr["rare"] < 0.003
    assert model.query("P(A = rare)", method="forward", samples=1000).stderr > 0.001


def test_too_few_effective_samples_are_refused():
    model = bnlang.compile("var A ~ 0.5\nvar B | A { true -> 1e-9; false -> 2e-9 }")
    with pytest.raises(bnlang.Error, match="too few to trust"):
        model.query("P(A | B)", method="rejection", samples=10_000)


def test_gibbs_crosses_between_states_that_zeros_keep_apart():
    model = bnlang.compile("var A ~ 0.3\nvar B ~ 0.6\nvar Odd = A != B")
    for method in ("gibbs", "collapsed_gibbs"):
        result = model.query("P(A = true | Odd)", method=method, samples=20_000, sampled=1)
        assert abs(result.value - 0.12 / 0.54) < 4 * result.stderr


def test_gibbs_refuses_chains_that_do_not_mix():
    pairs = [(i, j) for i in range(12) for j in range(i)]
    text = "".join(f"var X{i}\n" for i in range(12))
    text += "".join(
        f"factor X{i}, X{j} {{ true, true -> 20; false, false -> 20; else -> 1 }}\n"
        for i, j in pairs
    )
    with pytest.raises(bnlang.Error, match="disagree"):
        bnlang.compile(text).query("P(X0)", method="gibbs", samples=10_000)


def test_a_proposal_of_ones_own():
    text = "var A ~ {}\nvar B | A {{ true -> 0.9; false -> {} }}"
    model = bnlang.compile(text.format(0.001, 0.001))
    result = model.query(
        "P(A = true | B)", method="importance", proposal=bnlang.compile(text.format(0.5, 0.5))
    )
    assert abs(result.value - 0.0009 / (0.0009 + 0.000999)) < 4 * result.stderr
    assert result.details["effective_samples"] > 0.9 * result.details["samples"]
    with pytest.raises(bnlang.Error, match="misses possible states"):
        model.query("P(B)", method="importance", proposal=bnlang.compile(text.format(0.5, 0)))


def test_a_wide_grid_is_sampled_and_its_best_state_has_a_bound():
    model = bnlang.from_tables(grid_tables(45))
    result = model.query("P(C44_44)", tolerance=0.01)
    assert (result.method, result.exact) == ("likelihood_weighting", False)
    best = model.query("mpe(*)", time=1)
    assert not best.exact
    assert best.rows[0]["log_p"] <= best.details["log_bound"] < 0


@given(seeds)
def test_the_bound_on_the_best_state_holds(seed):
    model = bnlang.from_tables(grid_tables(4, seed))
    for query in ("mpe(* | C3_3 = a)", "map(C0_3, C3_0, C1_1 | C3_3 = a)"):
        truth = model.query(query).rows[0]["p"]
        found = model.query(query, method="search", memory=1000)
        assert found.rows[0]["p"] <= truth * (1 + 1e-9) <= found.details["bound"] * (1 + 1e-8)


def test_plans_give_the_sample_sizes_of_the_bounds():
    plan = GRID.plan("P(C2_2)", method="forward", tolerance=0.01, smallest=0.5).to_dict()
    assert plan["hoeffding_samples"] == math.ceil(math.log(40) / 2e-4)
    assert plan["chernoff_samples"] == math.ceil(3 * math.log(40) / 0.5e-4)


@pytest.mark.parametrize(
    ("query", "method", "cause"),
    [
        ("P(C0_0 | C1_1 = a)", "forward", "cannot take evidence"),
        ("Z(* | C1_1 = a)", "gibbs", "not the total"),
        ("mpe(*)", "loopy", "cannot find best states"),
    ],
)
def test_a_method_that_cannot_answer_says_why(query, method, cause):
    with pytest.raises(bnlang.Error, match=cause):
        GRID.query(query, method=method)
