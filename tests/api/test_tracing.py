"""To rewrite the transcripts in `traces/`, run with BNLANG_UPDATE=1 and read the difference."""

import json
import math
import os
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given

import bnlang
from bnlang.planner.options import APPROXIMATE_METHODS, EXACT_METHODS
from tests.networks import grid_tables, random_evidence, seeds, sketch

TRANSCRIPTS = {
    "polytree": ("std.burglary", "marginals(* | JohnCalls)"),
    "elimination": ("std.asia", "P(Cancer | patient) with method = elimination"),
    "junction_tree": ("std.asia", "marginals(* | Dyspnoea)"),
    "enumeration": ("std.burglary", "P(Burglary | calls) with method = enumeration"),
    "mpe": ("std.burglary", "mpe(* | calls)"),
    "blocked": ("std.asia", "independent(Asia, Smoker | Cancer)"),
    "formula": (
        "std.burglary",
        "P(Alarm | do(Burglary)) > 0.9 and independent(Burglary, Earthquake | MaryCalls)",
    ),
}
QUERIES = (
    *("marginals(*)", "P(V0, V1)", "P(V0 = s0, V1 = s0)", "P(V0 = V1)", "Z(*)"),
    *("mpe(*)", "map(V1)", "E(V0 = s0)", "P(V1 | jeffrey(V0, s0))"),
)


def steps(trace, *kinds):
    sections = trace.to_dict()["trace"]
    return [step for section in sections for step in section["steps"] if step["kind"] in kinds]


def values(step):
    return [row["value"] for row in step["rows"]]


def messages(trace):
    kinds = ("pi", "lambda", "pi_message", "lambda_message", "belief")
    return {step["text"]: values(step) for step in steps(trace, *kinds)}


def shows_every_way(trace):
    json.dumps(trace.to_dict(), allow_nan=False)
    return "Answer" in str(trace) and "Answer" in trace._repr_html_()


@pytest.mark.parametrize("name", TRANSCRIPTS)
def test_transcripts(name):
    model, query = TRANSCRIPTS[name]
    trace, path = bnlang.load(model).trace(query), Path(__file__).parent / "traces" / f"{name}.txt"
    text = str(trace).replace(str(trace.plan), query, 1) + "\n"
    if os.environ.get("BNLANG_UPDATE"):
        path.write_text(text, encoding="utf-8")
    assert text == path.read_text(encoding="utf-8")


def test_messages_are_pearls():
    traced = messages(bnlang.load("std.burglary").trace("marginals(* | JohnCalls)"))
    burglary, earthquake, john = np.array([0.999, 0.001]), np.array([0.998, 0.002]), [0.05, 0.9]
    rings = np.array([[0.001, 0.29], [0.94, 0.95]])
    call = (1 - rings) * john[0] + rings * john[1]
    alarm = np.array([burglary @ (1 - rings) @ earthquake, burglary @ rings @ earthquake])
    by_hand = {
        "λ JohnCalls → Alarm": john,
        "λ MaryCalls → Alarm": [1, 1],
        "λ(Alarm)": john,
        "π Burglary → Alarm": burglary,
        "π Earthquake → Alarm": earthquake,
        "λ Alarm → Burglary": call @ earthquake,
        "λ Alarm → Earthquake": burglary @ call,
        "π(Alarm)": alarm,
        "π Alarm → MaryCalls": alarm * john,
        "BEL(Alarm)": alarm * john / (alarm @ john),
    }
    for text, expected in by_hand.items():
        np.testing.assert_allclose(traced[text], expected, rtol=1e-12, err_msg=text)


@given(seeds)
def test_the_two_messages_of_an_arc_multiply_to_the_belief(seed):
    rng = np.random.default_rng(seed)
    drawn = sketch(rng, is_polytree=True, zeros=0)
    evidence, _ = random_evidence(rng, drawn)
    trace = drawn.model().trace("marginals(*)", evidence)
    traced, totals = messages(trace), {}
    for step in steps(trace, "pi_message"):
        parent, child = step["source"], step["target"]
        product = np.multiply(values(step), traced[f"λ {child} → {parent}"])
        np.testing.assert_allclose(product / product.sum(), list(trace.answer[parent].values()))
        # Each is the weight of the evidence linked to the parent, whatever else there is.
        assert product.sum() == pytest.approx(totals.setdefault(parent, product.sum()))
    for step in steps(trace, "belief"):
        assert values(step) == pytest.approx(list(trace.answer[step["variables"][0]].values()))


@given(seeds)
def test_the_two_messages_of_a_sepset_multiply_to_its_posterior(seed):
    rng = np.random.default_rng(seed)
    drawn = sketch(rng, has_factors=seed % 2, zeros=0)
    evidence, weights = random_evidence(rng, drawn)
    trace = drawn.model().trace("marginals(*)", evidence, method="junction_tree")
    upward = {step["source"]: step for step in steps(trace, "upward")}
    assert len(steps(trace, "downward")) == len(steps(trace, "sepset"))
    for step in steps(trace, "downward"):
        kept = [int(name[1:]) for name in step["variables"]]
        joint = np.einsum(drawn.joint() * weights, range(len(drawn.sizes)), kept).ravel()
        product = np.multiply(values(step), values(upward[step["target"]]))
        np.testing.assert_allclose(product / product[0], joint[: len(product)] / joint[0])


@given(seeds)
def test_beliefs_are_the_posteriors_of_their_cliques(seed):
    rng = np.random.default_rng(seed)
    drawn = sketch(rng, has_factors=seed % 2, zeros=0)
    evidence, weights = random_evidence(rng, drawn)
    query = rng.choice(["marginals(*)", "P(V0)", "P(V0, V1)", "marginals(V0, V1)"])
    trace = drawn.model().trace(str(query), evidence, method="junction_tree")
    for step in steps(trace, "clique_belief"):
        kept = [int(name[1:]) for name in step["variables"]]
        joint = np.einsum(drawn.joint() * weights, range(len(drawn.sizes)), kept).ravel()
        np.testing.assert_allclose(values(step), joint[: len(step["rows"])] / joint.sum())


@pytest.mark.parametrize("method", ["junction_tree", "elimination", "enumeration"])
def test_the_traceback_gives_the_best_states_and_their_weight(method):
    model = bnlang.load("std.asia")
    trace = model.trace("map(Cancer, Smoker, Bronchitis | patient)", method=method)
    chosen = {name: s for step in steps(trace, "choice") for name, s in step["states"].items()}
    assert chosen == {"Cancer": "false", "Smoker": "true", "Bronchitis": "true"}
    weight, evidence = re.findall(r"(\S+) / (\S+) = ", str(trace))[0]
    joint = model.query("P(not Cancer, Smoker, Bronchitis, patient)")
    assert float(weight) == pytest.approx(float(joint), rel=1e-5)
    assert float(evidence) == pytest.approx(float(model.query("P(patient)")), rel=1e-5)


def test_all_the_paths_of_a_small_grid_are_listed():
    trace = bnlang.from_tables(grid_tables(3)).trace("independent(C0_0, C2_2 | C1_2, C2_1)")
    assert len({tuple(step["path"]) for step in steps(trace, "blocked_path")}) == 12
    assert "Any others" not in str(trace)


@given(seeds)
def test_a_trace_has_the_plan_and_the_answer_of_any_query(seed):
    rng = np.random.default_rng(seed)
    drawn = sketch(rng, is_polytree=seed % 2, has_factors=seed % 3 == 0)
    evidence, _ = random_evidence(rng, drawn)
    model, method = drawn.model(), rng.choice(["auto", *EXACT_METHODS])
    for query in QUERIES:
        try:
            answer = model.query(query, evidence, method=method)
            plan = model.plan(query, evidence, method=method)
        except bnlang.Error as error:
            with pytest.raises(type(error)):
                model.trace(query, evidence, method=method)
            continue
        trace = model.trace(query, evidence, method=method)
        assert trace.to_dict().items() >= {**plan.to_dict(), "answer": answer.to_dict()}.items()
        assert shows_every_way(trace)


@given(seeds)
def test_paths_agree_with_d_separation(seed):
    rng = np.random.default_rng(seed)
    drawn = sketch(rng, count=7, has_factors=seed % 3 == 0)
    left, right, *others = (f"V{v}" for v in rng.permutation(7))
    known = others[: rng.integers(4)]
    trace = drawn.model().trace(f"independent({left}, {right})", dict.fromkeys(known, "s0"))
    active = steps(trace, "active_path")
    assert bool(active) != trace.answer.value
    for step in steps(trace, "active_path", "blocked_path"):
        assert (step["path"][0], step["path"][-1]) == (left, right)
        assert len(set(step["path"])) == len(step["path"])
    for step in active:
        assert set(known).intersection(step["path"]) <= set(step["colliders"])


def test_countless_paths_are_cut_short():
    diagonal = ", ".join(f"C{row}_{11 - row}" for row in range(12))
    trace = bnlang.from_tables(grid_tables(12)).trace(f"independent(C0_0, C11_11 | {diagonal})")
    assert len(steps(trace, "blocked_path")) == 12
    assert "Any others are blocked too" in str(trace)


def test_jeffrey_is_traced_with_its_real_weights():
    trace = bnlang.load("std.burglary").trace("marginals(Alarm, Burglary | jeffrey(Alarm, 0.7))")
    assert messages(trace)["BEL(Alarm)"] == pytest.approx([0.3, 0.7])


def test_a_question_that_a_guard_skips_is_not_traced():
    query = "if P(Cancer, not Either) > 0 then P(Xray | Cancer, not Either) else 7"
    trace = bnlang.load("std.asia").trace(query)
    assert float(trace.answer) == 7
    assert len(steps(trace, "question")) == 1


def test_a_gate_passes_messages_between_its_own_variables():
    model = bnlang.compile(
        "for i in 1..20 { var A[i] ~ 0.1 }\nvar B ~ noisy_or { A[i] -> 0.5 for i in 1..20 }"
    )
    trace = model.trace("marginals(* | B)")
    assert messages(trace)["λ B → A[7]"] == pytest.approx([1 - 0.95**19, 1 - 0.5 * 0.95**19])
    assert "step" not in str(trace)


def test_a_long_run_is_cut_short_and_tiny_weights_survive():
    text = """
    var X[0] ~ 0.5
    for t in 1..400 {
      var X[t] ~ if X[t - 1] then 0.9 else 0.2
      var Y[t] ~ if X[t] then 1e-30 else 2e-30
    }
    """
    trace = bnlang.compile(text).trace("marginals(*)", {f"Y[{t}]": True for t in range(1, 401)})
    assert len(str(trace).splitlines()) < 600
    assert "more steps" in str(trace)
    logs = [row["log_value"] for step in steps(trace, "lambda", "pi") for row in step["rows"]]
    assert min(logs) < math.log(1e-300) * 2
    assert shows_every_way(trace)


@pytest.mark.parametrize(("memory", "phrase"), [("1GB", "more rows"), ("30KB", "Slices")])
def test_wide_plans(memory, phrase):
    trace = bnlang.from_tables(grid_tables(10)).trace("P(C9_9)", memory=memory, method="exact")
    assert phrase in str(trace)


def test_particles_have_their_likelihood_weights():
    model = bnlang.load("std.asia")
    trace = model.trace("P(Cancer | Dyspnoea)", method="likelihood_weighting", samples=2000)
    [particles] = steps(trace, "particles")
    chance = {("true", "true"): 0.9, ("true", "false"): 0.7, ("false", "true"): 0.8}
    for row in particles["rows"]:
        states = dict(zip(particles["variables"], row["states"]))
        assert row["value"] == pytest.approx(
            chance.get((states["Either"], states["Bronchitis"]), 0.1)
        )
    assert len(set(values(particles))) > 1


def test_rejected_particles_weigh_nothing():
    trace = bnlang.load("std.asia").trace("P(Cancer | Smoker)", method="rejection", samples=2000)
    [particles] = steps(trace, "particles")
    smoker = particles["variables"].index("Smoker")
    assert values(particles) == [
        float(row["states"][smoker] == "true") for row in particles["rows"]
    ]


@pytest.mark.parametrize("method", APPROXIMATE_METHODS)
def test_convergence_ends_at_the_answer(method):
    model, evidence = bnlang.load("std.asia"), {} if method == "forward" else {"Xray": True}
    trace = model.trace("P(Smoker = true)", evidence, method=method, samples=4000)
    assert float(trace.answer) == float(
        model.query("P(Smoker = true)", evidence, method=method, samples=4000)
    )
    [convergence] = steps(trace, "convergence")
    assert convergence["rows"][-1]["estimates"]["estimate"]["value"] == float(trace.answer)
    assert shows_every_way(trace)


@pytest.mark.parametrize(
    ("query", "method"),
    [
        ("marginals(* | Asia or Xray)", "importance"),
        ("P(Smoker, Asia | Xray)", "gibbs"),
        ("P(Smoker, not Asia | Xray)", "collapsed_weighting"),
        ("P(Asia | Asia)", "likelihood_weighting"),
        ("Z(* | Xray)", "rejection"),
        ("Z(* | Xray)", "loopy"),
        ("P(Smoker | jeffrey(Xray, 0.5))", "importance"),
        ("mpe(* | Xray)", "search"),
    ],
)
def test_other_estimates(query, method):
    assert shows_every_way(bnlang.load("std.asia").trace(query, method=method, samples=2000))


def test_names_stay_text():
    name = "<b>\x1b[2J"
    model = bnlang.from_tables({name: {"states": ["<i>", "\x07"], "table": [0.5, 0.5]}})
    for method in ("polytree", "junction_tree", "forward"):
        trace = model.trace(method=method, samples=100)
        assert str(trace).replace("\n", "").isprintable()
        assert "<b>" not in trace._repr_html_()
        assert "<i>" not in trace._repr_html_()


def test_command(command):
    status, out, _ = command("explain", "std.asia", "--trace", "--json")
    plans = json.loads(out)["plans"]
    assert status == 0
    assert all({"method", "reason", "treewidth", "trace", "answer"} <= p.keys() for p in plans)
    status, _, err = command("explain", "std.asia", "--trace", "-q", "P(Xray | Cancer, not Either)")
    assert status == 1
    assert "impossible" in err
