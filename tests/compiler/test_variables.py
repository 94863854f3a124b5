"""Types, distributions, tables and gates."""

import math

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

from bnlang.compiler import compile_text
from tests.compiler.reading import only_error, prior, table

SKY = "var Sky: {sun, cloud, rain} ~ [0.5, 0.3, 0.2]\n"
TEMP = "var T: bins(35, 37.5, 39, 42) ~ [0.5, 0.3, 0.2]\n"
DIE = "var Die: 1..6 ~ uniform\n"


@pytest.mark.parametrize(
    ("written", "states"),
    [
        ("bool", ("false", "true")),
        ('{b, "a c", 1.50, -2, true}', ("b", "a c", "1.50", "-2", "true")),
        ("-1..1", ("-1", "0", "1")),
        ("{2 * i for i in 1..2}", ("2", "4")),
        ("bins(-inf, 0, 37.5, inf)", ("-inf..0", "0..37.5", "37.5..inf")),
        ("bins(0.1 * i for i in 2..4)", ("0.2..0.3", "0.3..0.4")),
    ],
)
def test_the_states_of_a_type(written, states):
    assert tuple(prior(f"var X: T ~ uniform; type T = {written}", "X")) == states


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("var X ~ 1 - 0.9 - 0.1", [1, 0]),
        ("var X ~ {true: 0.2, false: rest}", [0.8, 0.2]),
        ("var X: {true, false} ~ 0.2", [0.2, 0.8]),
        ("var X: {true, false} ~ [0.2, 0.8]", [0.2, 0.8]),
        ("var X: {a, b, c} ~ [0.2, rest, 0.5]", [0.2, 0.3, 0.5]),
        ("var X: {a, b, c} ~ {c: 1}", [0, 0, 1]),
        ("var X: {a, b, c} ~ [0.333333, 0.333333, 0.333333]", [1 / 3] * 3),
        ("var X: {a, b} ~ weights(1e308, 1e308)", [0.5, 0.5]),
        ("var X: {2, 1} ~ 1", [0, 1]),
        ("var X: {0.1, 0.3} ~ 0.1 + 0.2", [0, 1]),
        ("var X: {uniform, b} ~ uniform", [1, 0]),
        ("var X: {a, b} ~ d; param d = {a: a, b: rest}; param a = 0.1", [0.1, 0.9]),
        ("var X: {a, b} ~ start; param start = b", [0, 1]),
        (SKY + "var X: {rain, cloud, sun, snow} ~ Sky", [0.2, 0.3, 0.5, 0]),
        (SKY + "var X: {a, b} ~ if Sky = sun then a else uniform", [0.75, 0.25]),
        (SKY + "var Y: {sun, cloud, rain} ~ cloud; var X = max(Sky, Y) = cloud", [0.2, 0.8]),
        (SKY + "var X = Sky > sun", [0.5, 0.5]),
        (SKY + "var X = Sky in {sun, rain}", [0.3, 0.7]),
        (SKY + "var Y ~ 0.5; var X = Sky = (if Y then sun else rain)", [0.65, 0.35]),
        (SKY + 'var rain ~ 1; var X = Sky = "rain"', [0.8, 0.2]),
        (SKY + "var sun ~ 1; var X | Sky { sun -> 1; else -> 0 }", [0.5, 0.5]),
        ("var N: {10, 2} ~ [0.1, 0.9]; var X = N < 5", [0.1, 0.9]),
        ("var N: {0, 1, many} ~ [0.1, 0.2, 0.7]; var X = N > 1", [0.3, 0.7]),
        ("var N: 0..2 ~ uniform; var X ~ if N > 0 then 1 / N else 0", [0.5, 0.5]),
        ("var N: 0..2 ~ uniform; var X | N { 0 -> 0; else -> 1 / N }", [0.5, 0.5]),
        (TEMP + "var X = T = 37.5", [0.7, 0.3]),
        (TEMP + "var X = T = 42", [0.8, 0.2]),
        (TEMP + "var X = 39 > T", [0.2, 0.8]),
        (TEMP + 'var X = T = "35..37.5"', [0.5, 0.5]),
        (TEMP + "var X = T + 0 = 38.25", [0.7, 0.3]),
        (DIE + "var X: bins(0, 2, 6) = Die", [1 / 6, 5 / 6]),
        (DIE + "var X | Die { 1..2 -> 1; {3, 4} -> 0.5; _ -> 0 }", [0.5, 0.5]),
        (DIE + "var X | Die { d -> d / 7 for d in 1..6 }", [0.5, 0.5]),
        ("var X: 1..2 ~ binomial(3, 0.5)", [0.5, 0.5]),
        ("var X: -1..3 ~ binomial(2, 1)", [0, 0, 0, 1, 0]),
        ("var X: 0..1 ~ binomial(1e12, 1e-12)", [1 / math.e, 1 - 1 / math.e]),
        ("var X: 0..2 ~ poisson(0)", [1, 0, 0]),
        ("var X: 0..2 ~ poisson(1e6)", [0, 0, 1]),
        ("var X: 0..2 ~ poisson(1)", [1 / math.e, 1 / math.e, 1 - 2 / math.e]),
        ("var X: bins(0, 1, 2) ~ lognormal(0, 3)", [0.5, 0.5]),
        ("var X ~ noisy_or { }", [1, 0]),
        ('var leak ~ 0.5; var X ~ noisy_or { "leak" -> 0.4; true -> 0.5 }', [0.4, 0.6]),
        ("var X: {true, false} ~ noisy_or { leak -> 0.5; leak -> 0.5 }", [0.75, 0.25]),
        ("var X; factor X { true -> 3; false -> 1 }", [0.25, 0.75]),
    ],
)
def test_distributions(text, expected):
    assert list(prior(text, "X").values()) == approx(expected, abs=1e-11)


def test_far_tails_keep_their_precision():
    tail = math.erfc(20 / math.sqrt(2)) / 2
    normal = table("var X: bins(-inf, -20, 20, 30, inf) ~ normal(0, 1)", "X")
    assert normal[[0, 2]] == approx([tail, tail], rel=1e-12, abs=0)
    poisson = sum(math.exp(-1) / math.factorial(k) for k in range(50, 80))
    assert table("var X: 0..50 ~ poisson(1)", "X")[-1] == approx(poisson, rel=1e-12, abs=0)


def test_a_rest_near_zero_is_zero():
    assert table("var X: {a, b, c, d} ~ [0.7, 0.2, 0.1, rest]", "X")[3] == 0


@pytest.mark.parametrize(
    ("value", "states"),
    [("Die > 3", "false true"), ("abs(Die - 4)", "0 1 2 3"), ("10000 * (Die > 3)", "0 10000")],
)
def test_inferred_types(value, states):
    assert list(prior(f"var Y = X; var X = {value}\n{DIE}", "Y")) == states.split()


@pytest.mark.parametrize(
    "value",
    [
        "any(X[i] for i in 1..n)",
        "not all(X[i] or X[i + 1] for i in 1..n)",
        "max(3 * X[i] for i in 1..n)",
        "count(X[i] for i in 1..n) >= 3",
        "2 > count(not X[i] for i in 1..n)",
    ],
)
def test_aggregates_grow_linearly(value):
    text = f"param n = 400; for i in 1..n + 1 {{ var X[i] ~ 0.01 }}; var Y = {value}"
    network = compile_text(text).network
    assert sum(factor.table.size for factor in network.factors) < 100 * 400
    assert all(factor.is_conditional for factor in network.factors)
    assert network.variables[network.positions["Y"]].parents[:2] == ("X[1]", "X[2]")


def test_a_long_count_is_binomial():
    found = prior("for i in 1..40 { var X[i] ~ 0.3 }; var N = count(X[i] for i in 1..40)", "N")
    assert list(found.values()) == approx(
        [math.comb(40, k) * 0.3**k * 0.7 ** (40 - k) for k in range(41)]
    )


def test_a_long_else_if_over_many_variables():
    cases = "".join(f"if X[{i}] then {i % 2} else " for i in range(80))
    found = prior(f"for i in 0..79 {{ var X[i] ~ 0.5 }}; var Y ~ {cases} 0", "Y")
    assert found["true"] == approx(1 / 3)


def test_parts_that_share_variables_meet_only_in_cases_that_can_occur():
    dice = ", ".join(f"X[{i}]" for i in range(5))
    text = f"for i in 0..4 {{ var X[i]: 1..6 ~ uniform }}; var Y: 0..5 = max({dice}) - min({dice})"
    assert prior(text, "Y")["0"] == approx(6 / 6**5)


def test_a_written_out_chain_needs_no_recursion_in_either_order():
    links = [f"var X{i} = not X{i - 1}" for i in range(1, 3000)]
    network = compile_text("\n".join([*reversed(links), "var X0 ~ 0.5"])).network
    assert network.variables[0].parents == ("X2998",)


def test_unknown_tables_are_listed_once_for_each_question_mark():
    text = "var X[0] ~ ?\nfor t in 1..3 { var X[t] | X[t - 1] ~ ? }"
    program = compile_text(text)
    found = [(unknown.span.line, unknown.variables) for unknown in program.unknown_tables]
    assert found == [(1, (0,)), (2, (1, 2, 3))]
    assert np.all(program.network.conditionals[3].table == 0.5)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("var X ~ weights(1, 2)", "wrong order"),
        ("var X = 0.3", "needs a type"),
        ("var X: bool = 0.3", "0.3 is not a state"),
        ("var X: {a, b} ~ 0.3", "only for a bool"),
        ("var X: bins(0, 1, 2) ~ 0.3", "0.3 is not a state"),
        ("var X: {a, b} ~ [rest, rest]", "only one entry"),
        ("var X: {a, b} ~ {a: 0.5, a: 0.5}", "given twice"),
        ("var X: {a, b} ~ [0.5, 0.49999]", "sum to 0.99999"),
        ("var X: {a, b, c} ~ [0.7, 0.4, rest]", "leaving no rest"),
        ("var X: {a, b} ~ [0,5, 0,5]", "decimal point"),
        ("var X: {a, b} ~ weights(0, 0)", "all zero"),
        ("var X: {a, a} ~ uniform", "listed twice"),
        ("var X: {0-5, 6} ~ uniform", 'write "0-5"'),
        ("var X: 3..1 ~ uniform", "no states"),
        ("var X: 0..1e9 ~ uniform", "limit"),
        ("var X: bins(2, 1) ~ uniform", "must rise"),
        ("var X: 0..3 ~ normal(0, 1)", "binned"),
        ("var X: {0, 2} ~ poisson(1)", "without gaps"),
        ("var X: 0..3 ~ binomial(2.5, 0.1)", "whole number"),
        ("var X: bins(0, 1) ~ normal(0, 0)", "above 0"),
        ("var X ~ 1e999", "too large"),
        ("var X ~ 0 / 0", "no finite value"),
        ("var X ~ X", "X -> X"),
        ("var X", "no factor mentions"),
        ("var X; factor X { else -> -1 }", "0 or more"),
        ("var X: {a, b} ~ noisy_or { leak -> 0.1 }", "noisy_max"),
        ("var X: {2, 1, 3} ~ noisy_max { leak -> 1 }", "order of size"),
        ("var A ~ 0.5; var X = A = 1", "1 is not a state of A"),
        ("var A ~ 0.5; var X | A { 0 -> 0.1; else -> 0.2 }", "0 is not a state of A"),
        ("var A ~ 0.5; var X | A, A { else -> 0.5 }", "listed twice"),
        ("var A ~ 0.5; var B ~ 0.5; var X | A { else -> B }", "not in the table's header"),
        ("var A ~ 0.5; var X | A ~ 0.5", "only rows"),
        (DIE + "var X: 1..6 = Die + 1", "no state 7, but that is the value when Die = 6"),
        (DIE + "var X ~ Die / 5", "is 1.2 when Die = 6"),
        (DIE + "var X = Die = 7", "7 is not a state"),
        (DIE + "var X = Die > limt", "no name limt"),
        (DIE + "var X | Die { 7..9 -> 1; else -> 0 }", "matches no state"),
        (SKY + "var X = Sky + 1", "used as a number"),
        (SKY + "var X = Sky", "needs a type"),
        (SKY + DIE + "var X = Sky = Die", "no state in common"),
        (SKY + "var A ~ 0.5; var X = (if A then Sky else Skye) = rain", "Skye"),
        (SKY + "var X = Skye = rain", "did you mean Sky"),
        (SKY + "var rain ~ 0.5; var X = Sky = rain", "both a state of Sky and a variable"),
        (SKY + "param sun = 1; var X | Sky { sun -> 1; else -> 0 }", "and a param"),
        ("var a ~ 0.5; var X: {a, b} ~ a", "both a state of X and a variable"),
        (TEMP + "var X = T > 39", "only with < and >="),
        (TEMP + "var X = T < 38", "against an edge"),
        (TEMP + "var X | T { 39..42 -> 1; else -> 0 }", '"39..42"'),
        ("var T: bins(0, 1, inf) ~ uniform; var X ~ 1 / (1 + T)", "no midpoint"),
        ("for n in 2..3 { var X[n]: 1..n ~ ? }", "one ? is one table"),
    ],
)
def test_errors(text, words):
    assert words in only_error(text)
