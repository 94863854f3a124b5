"""Long sums, lowered to an odometer, against a convolution in plain Python."""

import itertools
import math
import tracemalloc
from collections import Counter
from random import Random

import numpy as np
import pytest

import bnlang
from bnlang.compiler.tables.odometer import Addend, odometer


def random_addends(random):
    unit = random.choice([1, 1, 3])
    sizes = random.choices([2, 3], k=random.randint(30, 40))
    return [[unit * value for value in random.sample(range(-9, 25), size)] for size in sizes]


def reading(helpers, totals, states):
    """Turn the wheels for one state of each addend."""
    states = list(states)
    for scope, codes, size in helpers:
        states.append(codes[tuple(states[slot] for slot in scope)])
        assert 0 <= states[-1] < size
    return totals[states[-1]]


@pytest.mark.parametrize("share", [None, 0.3, 0.5, 0.7])
@pytest.mark.parametrize("seed", range(5))
def test_the_wheels_show_the_total_or_its_side_of_the_threshold(seed, share):
    random = Random(seed)
    values = random_addends(random)
    least, most = (7 + sum(map(end, values)) for end in (min, max))
    threshold = share and round(2 * (least + share * (most - least))) / 2
    addends = [Addend(slot, np.array(own, float)) for slot, own in enumerate(values)]
    helpers, totals = odometer([*addends, Addend(None, np.array(7.0))], threshold, len(values))
    for lean in np.linspace(0, 1, 150):  # from the least total to the greatest
        chosen = [sorted(own)[sum(random.random() < lean for _ in own[1:])] for own in values]
        shown = reading(helpers, totals, map(list.index, values, chosen))
        if threshold is None:
            assert shown == 7 + sum(chosen)
        else:
            assert np.sign(shown - threshold) == np.sign(7 + sum(chosen) - threshold)


@pytest.mark.parametrize(
    ("values", "threshold"),
    [
        ([[0, 1]] * 50, None),
        ([[0, 1]] * 500, 3),
        ([[0, 0.5]] * 500, None),
        ([[0, 1e9]] * 500, None),
        ([[0, 1]] * 20 + [[0, 10_000]], None),
    ],
    ids=["few totals", "low threshold", "fractions", "huge", "sparse"],
)
def test_a_plain_chain_is_kept_where_it_is_better(values, threshold):
    addends = [Addend(slot, np.array(own, float)) for slot, own in enumerate(values)]
    assert odometer(addends, threshold, len(values)) is None


def convolved(weights, chances):
    totals = Counter({0: 1.0})
    for weight, chance in zip(weights, chances):
        earlier, totals = totals, Counter()
        for (total, p), is_on in itertools.product(earlier.items(), (False, True)):
            totals[total + weight * is_on] += p * (chance if is_on else 1 - chance)
    return totals


def weighted_sum(seed):
    """The text of some variables and of their weighted sum, and then its weights and chances."""
    random = Random(seed)
    weights = random.choices([-7, -2, 1, 3, 8, 13, 20], k=45)
    chances = [round(random.uniform(0.05, 0.95), 2) for _ in weights]
    variables = "".join(f"var X[{i}] ~ {chance}\n" for i, chance in enumerate(chances))
    return variables, " + ".join(f"{w} * X[{i}]" for i, w in enumerate(weights)), weights, chances


@pytest.mark.parametrize("seed", range(2))
def test_a_weighted_sum_has_the_convolution_as_its_distribution(seed):
    variables, total, weights, chances = weighted_sum(seed)
    found = bnlang.compile(f"{variables}var Total = {total}").query("P(Total)", method="exact")
    for value, p in convolved(weights, chances).items():
        assert found[str(value)] == pytest.approx(p, rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("form", "holds"),
    [
        ("{} >= 130", lambda total: total >= 130),
        ("{} = 131", lambda total: total == 131),
        ("140.5 > {} - 4", lambda total: total - 4 < 140.5),
        ("{} in 100..150", lambda total: 100 <= total <= 150),
    ],
)
def test_a_threshold_as_event_and_as_evidence(form, holds):
    variables, total, weights, chances = weighted_sum(3)
    model, others = bnlang.compile(variables), convolved(weights[1:], chances[1:])
    off, on = (sum(p for t, p in others.items() if holds(t + w)) for w in (0, weights[0]))
    expected, event = chances[0] * on + (1 - chances[0]) * off, form.format(total)
    assert float(model.query(f"P({event})", method="exact")) == pytest.approx(expected)
    posterior = model.query(f"P(X[0] | {event})", method="exact")
    assert posterior["true"] == pytest.approx(chances[0] * on / expected)


def test_an_input_may_be_added_twice():
    model = bnlang.compile("for i in 1..14 { var X[i] ~ 0.5 }")
    total = " + ".join(f"{i + 20} * X[{i}]" for i in (1, *range(1, 15)))
    totals = convolved([42, *range(22, 35)], [0.5] * 14)
    expected = sum(p for value, p in totals.items() if value >= 200)
    assert float(model.query(f"P({total} >= 200)", method="exact")) == pytest.approx(expected)


def test_a_majority_of_a_thousand_fits_in_modest_memory():
    text = "for i in 1..1000 { var X[i] ~ 0.5 }\nvar Most = count(X[i] for i in 1..1000) >= 500"
    tracemalloc.start()
    try:
        model = bnlang.compile(text)
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()
    found = model.query("P(Most)", method="exact", memory="200MB")
    assert found["true"] == pytest.approx(0.5 + math.comb(1000, 500) / 2**1001)
