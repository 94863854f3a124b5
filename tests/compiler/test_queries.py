"""Queries and evidence, as far as the questions that they are lowered to."""

import numpy as np
import pytest

from bnlang.compiler import compile_text, program_of
from bnlang.diagnostics import CompileError
from bnlang.network import NetworkBuilder, Variable, questions

PROGRAM = compile_text("""
var Sky: {sun, cloud, rain} ~ uniform
var A ~ 0.5
var B ~ if A then 0.9 else 0.1
for i in 1..3 { var X[i] ~ 0.5 }
param many = 500
evidence seen { A; Sky != sun }
evidence soft { likelihood(A, {true: 3, false: 1}) }
""")


def question(text):
    return PROGRAM.compile_query(text).formula.question


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("P(A)", questions.Joint),
        ("P(A, Sky | B)", questions.Joint),
        ("P(A, Sky = sun)", questions.Probability),
        ("P(seen | B)", questions.Probability),
        ("query named: marginals(*)", questions.Marginals),
        ("mpe(* | A) with top = 2", questions.BestStates),
        ("map(X[i] for i in 1..2 | A)", questions.BestStates),
        ("entropy(A, A)", questions.Entropy),
        ("Z(* | soft)", questions.PartitionFunction),
        ("assert independent(A, {X[i] for i in 1..3} | B)", questions.Independence),
    ],
)
def test_kinds_of_question(text, kind):
    assert type(question(text)) is kind
    assert question(text).network is PROGRAM.network


def test_a_bool_is_true_where_a_number_is_needed():
    left, _ = PROGRAM.compile_query("P(A) / 2").formula.operands
    assert left.question.event[0].weights.tolist() == [0, 1]


def test_conjunctions_become_findings_on_single_variables():
    asked = question("P(B | seen and not any(X[i] for i in 1..2), not (X[3] or Sky = rain))")
    texts = ["A", "Sky != sun", "not X[1]", "not X[2]", "not X[3]", "not (Sky = rain)"]
    assert [finding.text for finding in asked.findings] == texts
    assert asked.network is PROGRAM.network


def test_soft_evidence():
    asked = question("P(B | soft, jeffrey(Sky, {sun: 0.25, rain: rest}))")
    assert asked.findings[0].weights.tolist() == [1, 3]
    assert asked.jeffrey.weights.tolist() == [0.25, 0, 0.75]


def test_do_replaces_a_table_in_a_copy():
    network = question("P(A | do(B ~ 0.25), do(not X[i] for i in 1..3, Sky = rain))").network
    tables = [
        network.conditionals[network.positions[n]].table.tolist() for n in ("B", "X[3]", "Sky")
    ]
    assert tables == [[0.75, 0.25], [1, 0], [0, 0, 1]]
    assert PROGRAM.network.variables[2].parents == ("A",)


def test_an_assert_on_constants_keeps_both_sides():
    sides = PROGRAM.compile_query("assert many < 2").formula.operands
    assert [side.value for side in sides] == [500, 2]


def test_options():
    text = f'P(A) with method = exact, samples = many, memory = "2GB", seed = {2**63 + 1}'
    options = PROGRAM.compile_query(text).options
    assert (options.method, options.samples) == ("exact", 500)
    assert (options.memory, options.seed) == (2 * 10**9, 2**63 + 1)


def test_the_text_of_a_query_names_its_instance():
    text = """template T() { var x: {a, b} ~ uniform; for s in {b} { query P(x = s) } }
    for i in 1..1 { use U[i] = T(); query risk[i]: P( # why
       U[i].x
    ) }"""
    found = [(query.name, query.text) for query in compile_text(text).queries]
    assert found == [(None, "P(U[1].x = b)"), ("risk[1]", "P(U[1].x)")]


def test_variables_of_other_formats():
    builder = NetworkBuilder()
    builder.set_table(
        builder.add_variable(Variable("U[3].on", ("true", "false"))), (), np.ones(2) / 2
    )
    for name in ("U[1 + 2].on", '"U[3].on"'):
        (finding,) = program_of(builder.build()).compile_evidence(name).findings
        assert finding.weights.tolist() == [1, 0]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("A", "P(A)"),
        ("P(A, A)", "listed twice"),
        ("P()", "needs something"),
        ("P(Sky) + 1", "Sky = sun"),
        ("2 * P(A, B)", "a table, not a number"),
        ("marginals(A) > 0", "gives a table"),
        ("assert P(A)", "true or false is needed"),
        ("P(P(A) > 0)", "cannot stand here"),
        ("p(A)", "did you mean P"),
        ("mpe(A)", "map(A, B)"),
        ("E(A, B)", "one expression"),
        ("E(Sky)", "used as a number"),
        ("P(soft)", "soft is no event"),
        ("P(A | not do(B))", "not a condition"),
        ("P(A | do(Sky))", "do(Sky = sun)"),
        ("P(A | do(B), do(not B))", "twice"),
        ("P(B | do(A = B))", "cycle"),
        ("P(B | jeffrey(A, 0.5), jeffrey(B, 0.5))", "only one jeffrey"),
        ("P(B | jeffrey(A, {true: 0.5, false: 0.6}))", "sum to 1.1"),
        ("P(B | likelihood(A, {true: 1, false: rest}))", "no `rest`"),
        ("P(B | likelihood(A, {true: -1, false: 1}))", "0 or more"),
        ("independent(A, B | A)", "two places"),
        ("P(A) with sample = 5", "did you mean samples"),
        ("P(A) with top = 2", "only of mpe and map"),
        ("P(A) with seed = 1, seed = 2", "twice"),
    ],
)
def test_errors(text, words):
    with pytest.raises(CompileError) as caught:
        PROGRAM.compile_query(text)
    (error,) = caught.value.diagnostics
    assert words in str(error)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("var A; factor A { else -> 1 }; query P(A | do(A))", "factors"),
        ("var A ~ 0.5; evidence e { A; e }", "includes itself"),
        ("var A ~ 0.5; query q: P(A); query q: P(A)", "two queries are named q"),
    ],
)
def test_errors_of_whole_models(text, words):
    with pytest.raises(CompileError, match=words):
        compile_text(text)
