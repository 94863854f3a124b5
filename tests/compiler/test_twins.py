"""Random models, lowered by the compiler and worked out case by case in plain Python."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bnlang.compiler import compile_text
from bnlang.compiler.variables import row_binding
from bnlang.diagnostics import CompileError
from tests.compiler.reading import weights_over

twin_settings = settings(derandomize=True, max_examples=120, deadline=None)

DOMAINS = {"A": (0, 1), "B": (0, 1), "C": (0, 1), "D": (0, 1), "N": (-1, 0, 2), "M": (1, 2, 3, 4)}
DOMAINS |= {"K": (0, 1, 2)}
HEADER = "var A ~ 0.5; var B ~ 0.5; var C ~ 0.5; var D ~ 0.5\n"
HEADER += "var N: {-1, 0, 2} ~ uniform; var M: 1..4 ~ uniform; var K: 0..2 ~ uniform\n"
CASES = [dict(zip(DOMAINS, values)) for values in itertools.product(*DOMAINS.values())]
COMPARISONS = {"=": "__eq__", "!=": "__ne__", "<": "__lt__", "<=": "__le__", ">=": "__ge__"}


def applied(form, compute, *operands):
    """An expression is its text, and a function from a case to its value."""
    text = form.format(*(text for text, _ in operands), all=", ".join(t for t, _ in operands))
    return text, lambda case: compute(*(value(case) for _, value in operands))


def operation(form, compute, *operands):
    return st.tuples(*operands).map(lambda drawn: applied(form, compute, *drawn))


def aggregate(name, compute, operand):
    return st.lists(operand, min_size=1, max_size=6).map(
        lambda drawn: applied(name + "({all})", lambda *values: compute(values), *drawn)
    )


def variables(names):
    return st.sampled_from(names).map(lambda name: (name, lambda case: case[name]))


CONSTANTS = st.integers(0, 4).map(lambda n: (str(n), lambda case: n))


def numbers(depth):
    if not depth:
        return variables("NMK") | CONSTANTS
    number, truth = numbers(depth - 1), truths(depth - 1)
    return st.one_of(
        number,
        operation("({} - {} + {})", lambda a, b, c: a - b + c, number, number, truth),
        operation("({} * {})", lambda a, b: a * b, number, number),
        operation("abs(-{})", abs, number),
        operation(
            "(if {} then {} else if {} then {} else {})",
            lambda p, a, q, b, c: a if p else b if q else c,
            *(truth, number, truth, number, number),
        ),
        *(aggregate(f.__name__, f, number) for f in (sum, min, max)),
        aggregate("count", sum, truth),
    )


def truths(depth):
    if not depth:
        return variables("ABCD")
    number, truth = numbers(depth - 1), truths(depth - 1)
    total = aggregate("sum", sum, number | truth)
    return st.one_of(
        operation("(not {})", lambda a: not a, truth),
        operation("({} or {} and {})", lambda a, b, c: a or (b and c), truth, truth, truth),
        operation("({} in 1..2)", lambda a: a in (1, 2), number),
        *(aggregate(f.__name__, f, truth) for f in (any, all)),
        *(
            operation(
                f"({{}} {sign} {{}})",
                lambda a, b, m=m: getattr(int(a), m)(int(b)),
                total,
                CONSTANTS | number,
            )
            for sign, m in COMPARISONS.items()
        ),
    )


@pytest.fixture(params=["whole where small", "split wherever possible"], scope="module")
def _splitting(request):
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "split wherever possible":
            patch.setattr("bnlang.compiler.tables.maker._SMALL_TANGLED_GRID", 1)
            patch.setattr("bnlang.compiler.tables.maker.SMALL_GRID", 1)
            patch.setattr("bnlang.compiler.tables.splitting.SMALL_GRID", 1)
        yield


@pytest.mark.usefixtures("_splitting")
@twin_settings
@given(numbers(2) | truths(2))
def test_an_equation_has_its_value_in_every_case(expression):
    text, value = expression
    network = compile_text(f"{HEADER}var Y = {text}").network
    weights = weights_over(network, range(len(DOMAINS) + 1)).reshape(len(CASES), -1)
    states = network.variables[len(DOMAINS)].states
    as_numbers = np.array([{"false": 0, "true": 1}.get(s, s) for s in states], dtype=float)
    assert as_numbers[weights.argmax(axis=1)].tolist() == [float(value(case)) for case in CASES]
    assert weights.max(axis=1) == pytest.approx(1 / len(CASES))


@twin_settings
@given(truths(2))
def test_findings_keep_just_the_cases_that_meet_a_condition(expression):
    text, holds = expression
    question = compile_text(HEADER).compile_evidence(text)
    weights = weights_over(question.network, range(len(DOMAINS)), question.findings)
    assert weights.ravel() * len(CASES) == pytest.approx([float(holds(case)) for case in CASES])


@twin_settings
@given(numbers(2))
def test_the_terms_of_an_expectation_sum_to_its_mean(expression):
    text, value = expression
    question = compile_text(HEADER).compile_query(f"E(2 * {text} / 4)").formula.question
    means = [(weights_over(question.network, t.scope) * t.table).sum() for t in question.terms]
    assert sum(means) == pytest.approx(np.mean([value(case) / 2 for case in CASES]), abs=1e-9)


SHARES = st.sampled_from([(1, 0, 0), (0.5, 0.25, 0.25), (0.1, 0.2, 0.7), (0, 0.6, 0.4)])


@twin_settings
@given(st.lists(st.tuples(truths(1), SHARES), max_size=4))
def test_a_gate_gives_the_highest_draw(causes):
    rows = "; ".join(f"{text} -> {list(shares)}" for (text, _), shares in causes)
    network = compile_text(f"{HEADER}var Y: {{a, b, c}} ~ noisy_max {{ {rows} }}").network
    weights = weights_over(network, range(len(DOMAINS) + 1)).reshape(len(CASES), 3) * len(CASES)
    at_most = [
        [math.prod(sum(s[:top]) for (_, holds), s in causes if holds(case)) for top in (1, 2, 3)]
        for case in CASES
    ]
    np.testing.assert_allclose(weights.cumsum(axis=1), at_most, atol=1e-12)


PATTERNS = {"_": (1, 2, 3), "1": (1,), "2": (2,), "3": (3,), "{1, 3}": (1, 3), "2..3": (2, 3)}
PATTERN = st.sampled_from(list(PATTERNS))


@twin_settings
@given(st.lists(st.tuples(PATTERN, PATTERN), max_size=6), st.booleans())
def test_the_first_matching_row_wins(rows, has_else):
    lines = [f"{a}, {b} -> 0.{i}" for i, (a, b) in enumerate(rows)] + ["else -> 0.9"] * has_else
    text = f"var A: 1..3 ~ uniform; var B: 1..3 ~ uniform; var Y | A, B {{ {'; '.join(lines)} }}"
    winners = [
        next((i for i, (p, q) in enumerate(rows) if a in PATTERNS[p] and b in PATTERNS[q]), 9)
        for a, b in itertools.product((1, 2, 3), repeat=2)
    ]
    if set(range(len(rows))) - set(winners) or (9 in winners and not has_else):
        with pytest.raises(CompileError, match=r"never win|no row"):
            compile_text(text)
    else:
        found = compile_text(text).network.conditionals[2].table[..., 1]
        assert found.ravel() == pytest.approx(np.array(winners) / 10)


def outcome_of(text):
    try:
        return compile_text(text).network.factors[-1].table.round(14).tolist()
    except CompileError as error:
        return str(error)


@settings(derandomize=True, max_examples=400, deadline=None)
@given(
    st.sampled_from(["var Y | A", "var Y: {u, 1} | A", "var Y: {true, false} | A", "factor A"]),
    st.lists(
        st.tuples(
            st.sampled_from(["x", '"y"', "y", "2", "2.0", "z", "x, y"]),
            st.sampled_from(
                ["0.3", "1", "2", "-1", "u", "true", "[0.4, 0.6]", "[1, 1]", "[1]", "A"]
            ),
        ),
        max_size=3,
    ),
    st.sampled_from(["", "param y = 2", "var u ~ 1"]),
)
def test_plain_rows_read_in_bulk_as_they_do_one_by_one(header, rows, other):
    lines = "".join(f"{patterns} -> {outcome}\n" for patterns, outcome in rows)
    text = f"{other}\nvar A: {{x, y, 2}} ~ uniform\n{header} {{\n{lines}else -> 1\n}}"
    in_bulk = outcome_of(text)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(row_binding, "read_batch", lambda *arguments: None)
        assert in_bulk == outcome_of(text)
