"""Every kind of query, with every kind of evidence, on every exact method."""

import numpy as np
import pytest
from hypothesis import given, settings

import bnlang
from tests.networks import random_evidence, seeds, sketch
from tests.oracle import summed_to

METHODS = ["auto", "polytree", "junction_tree", "elimination", "enumeration"]


def no_evidence(rng, drawn):
    return "", drawn.joint()


def observation(rng, drawn):
    evidence, weights = random_evidence(rng, drawn, 0.4)
    return ", ".join(
        f"{name} = {state}" for name, state in evidence.items()
    ), drawn.joint() * weights


def condition(rng, drawn):
    a, b = rng.permutation(len(drawn.sizes))[:2]
    is_first = [drawn.along(v, np.arange(drawn.sizes[v]) == 0) for v in (a, b)]
    return f"V{a} = s0 or V{b} != s0", drawn.joint() * (is_first[0] | ~is_first[1])


def _state_map(weights):
    return "{" + ", ".join(f"s{state}: {w}" for state, w in enumerate(weights.tolist())) + "}"


def likelihood(rng, drawn):
    variable = rng.integers(len(drawn.sizes))
    weights = rng.integers(1, 5, drawn.sizes[variable]) / 2
    text = f"likelihood(V{variable}, {_state_map(weights)})"
    return text, drawn.joint() * drawn.along(variable, weights)


def jeffrey(rng, drawn):
    text, joint = observation(rng, drawn)
    variable = rng.integers(len(drawn.sizes))
    before = summed_to(joint, [variable])
    after = rng.integers(1, 4, len(before)) * ((before > 0) | (not before.any()))
    after = after / after.sum()
    ratio = after * joint.sum() / np.where(before > 0, before, 1)
    rule = f"jeffrey(V{variable}, {_state_map(after)})"
    return ", ".join(filter(None, [text, rule])), joint * drawn.along(variable, ratio)


def intervention(rng, drawn):
    drawn.factors.clear()
    a, b = rng.permutation(len(drawn.sizes))[:2]
    table = rng.dirichlet(np.ones(drawn.sizes[a]))
    joint = drawn.joint({a: ([], table)}) * drawn.along(b, np.arange(drawn.sizes[b]) == 0)
    return f"do(V{a} ~ {table.tolist()}), V{b} = s0", joint


EVIDENCE = [no_evidence, observation, condition, likelihood, jeffrey, intervention]


def best_rows(posterior, top):
    """By brute force. `np.ndindex` goes in the order that ties are to follow."""
    rows = [
        (-round(float(np.log(posterior[s])), 9), s)
        for s in np.ndindex(posterior.shape)
        if posterior[s]
    ]
    return [
        ([f"s{state}" for state in states], posterior[states]) for _, states in sorted(rows)[:top]
    ]


def check_rows(result, expected):
    assert [row["states"] for row in result.rows] == [states for states, _ in expected]
    assert [row["p"] for row in result.rows] == pytest.approx([p for _, p in expected], rel=1e-9)


def check_every_query(ask, drawn, joint, rng):
    posterior = joint / joint.sum()
    marginals = ask("marginals(*{})")
    for variable in range(len(drawn.sizes)):
        found = list(marginals[f"V{variable}"].values())
        assert found == pytest.approx(summed_to(posterior, [variable]), abs=1e-12)
    a, b = sorted(rng.permutation(len(drawn.sizes))[:2])
    pair = summed_to(posterior, [a, b])
    assert ask(f"P(V{a}{{}})").array == pytest.approx(pair.sum(axis=1), abs=1e-12)
    assert ask(f"P(V{b}, V{a}{{}})").array == pytest.approx(pair.T, abs=1e-12)
    assert ask(f"P(V{a} = s0, V{b} != s0{{}})").value == pytest.approx(pair[0, 1:].sum(), abs=1e-12)
    either = 1 - pair[1:, 1:].sum()
    assert ask(f"P(V{a} = s0 or V{b} = s0{{}})").value == pytest.approx(either, abs=1e-12)
    mean = 3 * np.trace(pair) - pair[0].sum() + 2
    assert ask(f"E(3 * (V{a} = V{b}) - (V{a} = s0) + 2{{}})").value == pytest.approx(mean)
    bits = -(pair[pair > 0] * np.log2(pair[pair > 0])).sum()
    assert ask(f"entropy(V{a}, V{b}{{}})").value == pytest.approx(bits, abs=1e-9)
    assert ask("Z(*{})").value == pytest.approx(joint.sum(), rel=1e-9)
    for top in (1, 5):
        check_rows(ask("mpe(*{})", top=top), best_rows(posterior, top))
        check_rows(ask(f"map(V{a}, V{b}{{}})", top=top), best_rows(pair, top))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("evidence", EVIDENCE)
@settings(max_examples=20)
@given(seeds)
def test_queries_written_in_the_language(method, evidence, seed):
    rng = np.random.default_rng(seed)
    drawn = sketch(rng, is_polytree=method == "polytree", has_factors=rng.random() < 0.3)
    text, joint = evidence(rng, drawn)
    model = drawn.model()

    def ask(query, **options):
        result = model.query(query.format(f" | {text}" if text else ""), method=method, **options)
        assert result.exact
        assert result.method == method or method == "auto"
        return result

    if joint.any():
        check_every_query(ask, drawn, joint, rng)
    else:
        for query in ("P(V0{})", "marginals(*{})", "mpe(*{})", "P(V0 = s0, V1 = s0{})"):
            with pytest.raises(bnlang.Error, match=r"impossible|weight 0"):
                ask(query)


@pytest.mark.parametrize("same_variables", [True, False])
@pytest.mark.parametrize("evidence", [no_evidence, condition, intervention])
@settings(max_examples=20)
@given(seeds)
def test_repeated_queries_which_run_as_circuits(same_variables, evidence, seed):
    rng = np.random.default_rng(seed)
    drawn = sketch(rng, has_factors=rng.random() < 0.3)
    text, prior = evidence(rng, drawn)
    model = drawn.model()
    observed = np.flatnonzero(rng.random(len(drawn.sizes)) < 0.4)
    for _ in range(5):
        if not same_variables:
            observed = np.flatnonzero(rng.random(len(drawn.sizes)) < 0.4)
        data, joint = {}, prior
        for variable in observed:
            state = rng.integers(drawn.sizes[variable])
            data[f"V{variable}"] = f"s{state}"
            joint = joint * drawn.along(variable, np.arange(drawn.sizes[variable]) == state)

        def ask(query, data=data, **options):
            return model.query(query.format(f" | {text}" if text else ""), data, **options)

        if joint.any():
            check_every_query(ask, drawn, joint, np.random.default_rng(seed))
            continue
        assert ask("Z(*{})").value == 0
        for query in ("P(V0{})", "marginals(*{})", "mpe(*{})"):
            with pytest.raises(bnlang.Error, match=r"impossible|weight 0"):
                ask(query)


@given(seeds)
def test_the_order_of_declarations_moves_no_answer(seed):
    rng = np.random.default_rng(seed)
    drawn = sketch(rng, zeros=0)
    evidence, _ = random_evidence(rng, drawn)
    shuffled = bnlang.compile(drawn.text(rng.permutation(len(drawn.sizes))).replace("V", "Other"))
    renamed = {name.replace("V", "Other"): state for name, state in reversed(evidence.items())}
    found = shuffled.marginals(renamed)
    for name, expected in drawn.model().marginals(evidence).items():
        assert found[name.replace("V", "Other")] == pytest.approx(expected, abs=1e-12)


@given(seeds)
def test_a_clash_is_minimal(seed):
    rng = np.random.default_rng(seed)
    drawn = sketch(rng, count=7, zeros=0.3)
    evidence, weights = random_evidence(rng, drawn, 0.8)
    joint = drawn.joint()
    if (joint * weights).any():
        return
    with pytest.raises(bnlang.ImpossibleEvidence) as caught:
        drawn.model().query("P(V0)", evidence)
    clash = [(int(text[1]), int(text[-1])) for text in caught.value.findings]

    def is_possible(findings):
        return joint[tuple(dict(findings).get(v, slice(None)) for v in range(7))].any()

    assert not is_possible(clash)
    assert all(is_possible(set(clash) - {finding}) for finding in clash)


@given(seeds)
def test_separation_implies_independence(seed):
    rng = np.random.default_rng(seed)
    drawn = sketch(rng, count=6, zeros=0, has_factors=rng.random() < 0.3)
    a, b, c = rng.permutation(6)[:3]
    triple = summed_to(drawn.joint(), [a, b, c])
    product = triple.sum(1, keepdims=True) * triple.sum(0, keepdims=True) / triple.sum((0, 1))
    if drawn.model().query(f"independent(V{a}, V{b} | V{c})"):
        assert triple == pytest.approx(product)
