import json
import math
import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

import bnlang

GARDEN = """
var Weather: {sun, cloud, rain} ~ {sun: 0.5, cloud: 0.3, rain: rest}
var Hose ~ if Weather = sun then 0.6 else 0.1
var Wet | Weather, Hose { rain, _ -> 0.95; _, true -> 0.8; else -> 0.05 }
query wet: P(Wet = true)
assert P(Wet) > 0.9
"""
RAIN_IF_WET = 0.19 / 0.4775
QUERIES = ["marginals(*)", "P(Cancer, Asia)", "P(Cancer or Asia)", "mpe(*)", "E(Cancer + Asia)"]


@pytest.fixture
def garden():
    return bnlang.compile(GARDEN)


def test_results_are_read_by_name(garden):
    assert garden.query("P(Weather | Wet)")["rain"] == pytest.approx(RAIN_IF_WET)
    assert garden.marginals({"Wet": True})["Weather"]["rain"] == pytest.approx(RAIN_IF_WET)
    assert garden.query("P(Weather, Wet)")["rain", True] == pytest.approx(0.19)
    assert float(garden.query("P(Wet)")) == pytest.approx(0.4775)
    assert garden.query("mpe(* | Wet)").best == {"Weather": "sun", "Hose": "true", "Wet": "true"}
    assert garden.query("P(Wet = true)").log_value == pytest.approx(math.log(0.4775))


def test_run_gives_a_false_assert_as_a_result(garden):
    number, truth = garden.run()
    assert (number.name, number.exact, bool(truth)) == ("wet", True, False)
    assert "P(Wet) is 0.4775" in str(truth.failure)


@pytest.mark.parametrize("value", [True, "true", "TRUE", " yes ", 1, 1.0, "1"])
def test_evidence_is_spelt_freely_on_the_first_call_and_later(garden, value):
    for _ in range(2):
        assert garden.marginals({"Wet": value})["Weather"]["rain"] == pytest.approx(RAIN_IF_WET)
        assert garden.marginals({"Wet": None})["Weather"]["rain"] == pytest.approx(0.2)


@pytest.mark.parametrize(
    ("evidence", "words"),
    [
        ({"Wett": True}, "did you mean Wet"),
        ({"Weather": "snow"}, "sun, cloud and rain"),
        ({"Weather": ["sun"]}, "Weather"),
        ({"Wet": 2}, "Wet"),
        ([("Wet", True)], "evidence"),
    ],
)
def test_bad_evidence_is_an_error_on_the_first_call_and_later(garden, evidence, words):
    for warm in ({"Wet": True}, {"Hose": True}, {}):
        with pytest.raises(bnlang.Error, match=words):
            garden.marginals(evidence)
        garden.marginals(warm)


def test_a_wrong_key_is_an_error_and_a_key_error(garden):
    result = garden.marginals()
    for read in (lambda: result["Whether"], lambda: result["Weather"]["snow"]):
        with pytest.raises(bnlang.Error) as caught:
            read()
        assert isinstance(caught.value, KeyError)
    assert result.get("Whether") is None


def test_changing_a_result_changes_no_later_answer(garden):
    for evidence in ({}, {"Wet": True}, {}, {}):
        result = garden.marginals(evidence)
        assert result["Weather"]["sun"] > 0
        result["Weather"]["sun"] = 0
        assert garden.marginals(evidence)["Weather"]["sun"] > 0
    with pytest.raises(ValueError, match="read-only"):
        garden.query("P(Weather)").array[0] = 0


@pytest.mark.parametrize("text", [*QUERIES, "independent(Asia, Smoker)"])
def test_models_and_results_survive_pickling(text):
    model = bnlang.load("std.asia")
    model.query(text, {"Xray": False})
    result = model.query(text, {"Xray": True})
    again = pickle.loads(pickle.dumps(model)).query(text, {"Xray": True})
    assert str(again) == str(result) == str(pickle.loads(pickle.dumps(result)))
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["query"] == text


def test_errors_survive_pickling():
    with pytest.raises(bnlang.CompileError) as caught:
        bnlang.compile("var A ~ 2\nvar B ~ C")
    again = pickle.loads(pickle.dumps(caught.value))
    assert (type(again), str(again)) == (bnlang.CompileError, str(caught.value))
    assert [fault.line for fault in again.diagnostics] == [1, 2]


def test_eight_threads_share_one_model():
    rng = random.Random(0)
    calls = [
        (rng.choice(QUERIES), {v: rng.random() < 0.5 for v in rng.sample(["Xray", "Smoker"], k)})
        for k in rng.choices(range(3), k=600)
    ]
    alone, shared = bnlang.load("std.asia"), bnlang.load("std.asia")
    expected = [str(alone.query(*call)) for call in calls]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda call: str(shared.query(*call)), calls)) == expected


def test_a_repeated_text_is_neither_parsed_nor_planned_again(garden, monkeypatch):
    for evidence in ({"Wet": False}, {"Hose": True}):
        garden.query("P(Weather)", evidence)
    monkeypatch.setattr("bnlang.compiler.Program.compile_query", None)
    monkeypatch.setattr("bnlang.engines.decision.Planner.plan", None)
    assert garden.query("P(Weather)", {"Wet": True})["rain"] == pytest.approx(RAIN_IF_WET)


def test_names_stay_text_in_a_notebook_and_a_terminal():
    model = bnlang.from_tables({"<b>\x1b[2J": {"states": ["<i>", "&"], "table": [0.5, 0.5]}})
    result = model.marginals()
    assert "<b>" not in result._repr_html_()
    assert "&lt;i&gt;" in result._repr_html_()
    assert "\x1b" not in str(result)


def test_the_library_prints_nothing(garden, capfd):
    garden.run()
    garden.marginals({"Wet": True}, method="gibbs", samples=5000)
    garden.sample(10)
    assert capfd.readouterr() == ("", "")


def test_numbers_compare_as_numbers(garden):
    wet, never = garden.query("P(Wet = true)"), garden.query("P(Wet and not Wet)")
    assert never < 0.4 <= wet < 0.5
    assert (wet > never, bool(wet), bool(never)) == (True, True, False)
