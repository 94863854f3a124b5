"""Absurd programs get an answer or an error, never a traceback, a hang or a NaN."""

import subprocess
import sys
import tracemalloc
from pathlib import Path

import pytest

import bnlang
from bnlang.compiler.values.types import Atom, Type
from tests.compiler.reading import errors_of, only_error, prior

BOOLS = "for i in 1..8 { var X[i] ~ 0.5 }\n"


@pytest.mark.skipif(sys.platform != "linux", reason="the fuzzer caps its memory as Linux does")
def test_a_short_run_of_the_fuzzer_finds_nothing():
    command = [sys.executable, "-m", "tests.compiler.fuzzing", "--count", "300"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@pytest.mark.parametrize(
    ("definition", "state"),
    [
        ("0..3 ~ binomial(1e308, 0.99)", "3"),
        ("0..3 ~ poisson(1e308)", "3"),
        ("{-1e30} ~ poisson(1)", "-1e30"),
    ],
)
def test_a_family_with_huge_numbers(definition, state):
    assert prior(f"var X: {definition}", "X")[state] == 1


def test_a_family_over_a_huge_state_is_refused():
    assert "limit" in only_error("var X: {1e30} ~ poisson(1)")


def test_a_long_sum_is_compared_with_infinity():
    assert prior(BOOLS + "var Y = sum(i * X[i] for i in 1..8) < inf", "Y")["true"] == 1


@pytest.mark.parametrize("total", ["sum(1e308 * X[i] for i in 1..8)", "count(X[1], X[2]) + inf"])
def test_a_sum_that_overflows_is_refused(total):
    assert "no finite value" in only_error(f"{BOOLS}var Y = {total} + X[7] + X[8] > 1")


def doubling_evidence(first, levels):
    sets = [f"evidence e{n + 1} {{ e{n}; e{n} }}" for n in range(levels)]
    return "\n".join(["var A ~ 0.5", f"evidence e0 {{ {first} }}", *sets])


def test_evidence_that_doubles_at_each_level_is_refused():
    assert "limit of 20,000 parts" in errors_of(doubling_evidence("A", 60))[0].message


def test_such_evidence_is_refused_as_an_event_too():
    model = bnlang.compile(doubling_evidence("A", 15))
    with pytest.raises(bnlang.CompileError, match="limit of 20,000 parts"):
        model.query("P(e15 or A)")


def test_evidence_that_is_included_twice_counts_twice():
    model = bnlang.compile(doubling_evidence("likelihood(A, {true: 2, false: 1})", 2))
    assert model.query("P(A | e2)")["true"] == pytest.approx(16 / 17)


def test_too_many_repeats_end_the_outer_loops_too():
    text = "for i in 1..2000 { for j in 1..2000 { param x = 2; for k in 1..2000 {} } }"
    # A second pass would declare x twice.
    messages = [error.message for error in errors_of(text)]
    assert messages == ["this repeats more often than the limit of 5,000,000 times"]


def test_a_state_is_found_in_a_huge_range_without_spelling_it_out():
    of = Type(range(-5, 1_000_000))
    tracemalloc.start()
    try:
        assert of.position_of(Atom.of_number(3)) == 8
        assert tracemalloc.get_traced_memory()[1] < 1e6
    finally:
        tracemalloc.stop()
    texts = ["-5", "0", "-6", "-0", "03", "\u0663", "9" * 5000]
    assert [text for text in texts if of.has_state(text)] == ["-5", "0"]
