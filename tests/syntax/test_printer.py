"""The formatter has one layout, keeps every comment, and never changes a meaning."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from bnlang.compiler import compile_text
from bnlang.compiler.survey import Draft, Survey
from bnlang.compiler.survey.sameness import have_same_numbers
from bnlang.diagnostics import CompileError, Error, Source
from bnlang.syntax import parse, printer
from bnlang.syntax.printer import format_source
from tests.compiler.programs import Author

CANONICAL = """\
# A heading.

import "parts.bn" as parts
import std.asia
type Sky = {sun, cloud, "heavy rain"}

param rate = {
  pump: 0.01,    # a year
  # measured
  valve: 0.002,  # a guess
}

var Wet | Weather, Hose {  # the lawn
  "heavy rain", _    -> 0.95  # nearly always
  _,            true -> 0.8

  # otherwise
  else               -> 0.05
  # and no more
}

var Level: 0 .. n - 1 | A {
  {a, b} -> [0.1,  0.25, 0.65]
  2..5   -> [0.25, 0.5,  0.25]
  else   -> uniform
}

template Pump(power, rate) {
  for t in 1..days {
    var Fault[t, 2].x: Sky | A[i] for i in 1..3 ~ ?
  }
}
template Nothing() {}
use Main = Pump(not Grid, -2 ^ x)
var Alarm ~ noisy_or {
  Fault[i] -> 0.8 for i in 1..40
}
factor A, B {
  else -> 2
}
evidence visit {
  Smoker
  do(Hose ~ 0.4)
}
var Risk ~ (
  if Weather = sun and Temperature >= 30 then 0.123456789
  else if Weather = cloud then 0.2
  else 0.3
)
query risk: marginals(* | visit) with method = gibbs, seed = 7
assert near(
  P(AVeryLongNameForAVariable, AnotherVeryLongName | YetAnotherVeryLongName = some_state),
  0.25,
  1e-9,
)
# The end.
"""


def formatted(text):
    return format_source(Source("a.bn", text))


def test_the_canonical_layout_is_left_alone():
    assert formatted(CANONICAL) == CANONICAL


def test_spacing_makes_no_difference():
    squeezed = "\r\n".join(" ".join(line.split()) + "\t" for line in CANONICAL.splitlines())
    assert formatted("\n\n" + squeezed.replace("\n\t\r", "\n\n\n")) == CANONICAL


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", ""),
        ("var A~0.5;var B=A==true", "var A ~ 0.5\nvar B = A = true\n"),
        ("var B|A{\n\ntrue->1;else->0\n\n}", "var B | A {\n  true -> 1\n  else -> 0\n}\n"),
        ("query P(\nA,\nB,\n|C,)", "query P(A, B | C)\n"),
        ("query A[ # one\n1 # two\n]", "query A[1]  # one\n# two\n"),
        ("evidence e { A, B }", "evidence e {\n  A\n  B\n}\n"),
    ],
)
def test_layout(text, expected):
    assert formatted(text) == expected


def test_a_long_list_is_packed_into_lines():
    lines = formatted(f"type T = {{{', '.join(f'state{i}' for i in range(30))}}}").splitlines()
    assert len(lines) == 5
    assert max(map(len, lines)) <= 100


def test_a_syntax_error_is_reported():
    with pytest.raises(CompileError, match=r"a\.bn:2:"):
        formatted("var A ~ 0.5\nvar B ~ ~")


def test_a_change_of_meaning_is_caught(monkeypatch):
    monkeypatch.setattr(printer.statements, "_definition", lambda variable: [" ~ 0.1"])
    with pytest.raises(Error, match="without changing its meaning"):
        formatted("var A ~ 0.5")


def test_the_deepest_nesting_is_formatted():
    text = "query " + "(a or b and c = 1 - 2 * " * 200 + "x" + ")" * 200
    assert "".join(formatted(text).split()) == "".join(text.split())


# `·` marks a place inside brackets, and `¶` the end of a statement or row.
def _compound(inner):
    forms = [
        "(·{} or·{} and not {}·)",
        "(·if {} then·{} else·{}·)",
        "(·{} + -{} * 2 >=·{})",
        "any(·{},·{}·,·{},·)",
        "(count({} for i in 1..2)·in {{·1,·2·}} and {} and {})",
    ]
    return st.builds(str.format, st.sampled_from(forms), inner, inner, inner)


CONDITIONS = st.recursive(
    st.sampled_from(["A", '"A"', "Long_name[·1·]", "true"]), _compound, max_leaves=8
)
STATEMENTS = st.sampled_from(
    [
        "var X@ = @@",
        "var X@ ~ noisy_or {¶@@ -> 0.5¶leak -> 0.1¶}",
        "var X@: {·a,·b·} | A {¶true -> [·0.25,·0.75·]¶else -> {·a:·rest·}¶}",
        "for k in 1..2 {¶var X@[k] ~ if @@ then 0.1 else 0.2¶}",
        "evidence e@ {¶@@¶A, A¶}",
        "query P(·A·|·@@·) with seed = 1",
    ]
)
GAPS = {
    "·": st.sampled_from([" ", " ", " ", "\n", "\n\n", " # in\n", "\n# own ( line\n"]),
    "¶": st.sampled_from([";", "\n", "\n\n\n", " # after \n", "\n\n# a }\n\n# b\n", "; # c\n"]),
}


@st.composite
def models(draw):
    statements = ["var A ~ 0.3", "var Long_name[1] ~ 0.6"]
    for index, form in enumerate(draw(st.lists(STATEMENTS, min_size=1, max_size=3))):
        statements.append(form.replace("@@", draw(CONDITIONS)).replace("@", str(index)))
    return "".join(draw(GAPS[c]) if c in GAPS else c for c in "¶".join(statements))


@settings(max_examples=120, derandomize=True, deadline=None, database=None)
@given(models())
def test_formatting_is_idempotent_and_keeps_the_meaning(text):
    result = formatted(text)
    assert formatted(result) == result
    before, after = (parse(Source("a.bn", each)) for each in (text, result))
    assert [c.text.strip() for c in before.comments] == [c.text for c in after.comments]
    assert before.statements == after.statements
    for old, new in zip(*(compile_text(t).network.factors for t in (text, result)), strict=True):
        assert old.scope == new.scope
        assert_array_equal(old.table, new.table)


@settings(max_examples=30)
@given(st.integers(), st.randoms())
def test_formatting_keeps_the_tables_queries_and_comments_of_a_whole_program(seed, random):
    gaps = [" ", "  ", "\t"]
    lines = Author(seed).program().splitlines()
    text = "".join(
        f"{line.replace(' ', random.choice(gaps))}#{n}\n" for n, line in enumerate(lines)
    )
    result = formatted(text)
    assert formatted(result) == result
    assert re.findall("#.*", result) == re.findall("#.*", text)
    before, after = (Survey(Draft(each), seconds=60).compilation for each in (text, result))
    assert before.queries
    assert have_same_numbers(before, after)
