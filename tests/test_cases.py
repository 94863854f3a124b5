"""The models in `cases/`. A `bad-*` one must fail as its last line says; the others must run."""

import re
from pathlib import Path

import pytest

import bnlang
from bnlang.cli import main

CASES = Path(__file__).parent / "cases"


def cases(*, bad):
    paths = sorted(CASES.glob("*/*.bn"))
    return [pytest.param(p, id=p.stem) for p in paths if p.name.startswith("bad-") == bad]


@pytest.mark.parametrize("path", cases(bad=False))
def test_a_good_model_runs_with_its_asserts_true(path, capsys):
    assert main(["run", str(path)]) == 0, capsys.readouterr().err


@pytest.mark.parametrize("path", cases(bad=True))
def test_a_bad_model_fails_as_it_says(path, capsys):
    last = path.read_text(encoding="utf-8").splitlines()[-1]
    line, words = re.fullmatch(r"# error(?: at line (\d+))?, mentioning: (.*)", last).groups()
    assert main(["run", str(path)]) == 1
    shown = capsys.readouterr().err
    assert re.search(rf"{re.escape(path.name)}:{line or '[0-9]+'}:\d+: error:", shown)
    message = re.sub(r"(?m)^ +\d* \|.*", "", shown).replace(str(path), "")
    assert all(word in message for word in words.split(", "))


def best_rows(name, index):
    rows = bnlang.load(CASES / name).run()[index].to_dict()["rows"]
    return [(" ".join(row["states"]), round(row["p"], 6)) for row in rows]


def test_the_best_states_are_those_in_the_comments():
    assert best_rows("queries/best-states.bn", 0) == [("a1", 0.6)]
    assert best_rows("queries/best-states.bn", 1) == [("a0 b0", 0.4)]
    assert best_rows("queries/best-states.bn", 2) == [
        ("a0 b0", 0.4),
        ("a1 b0", 0.33),
        ("a1 b1", 0.27),
    ]
    assert best_rows("structure/mpe-over-gate.bn", 0) == [
        ("false true true", 0.378378),
        ("true false true", 0.378378),
        ("true true true", 0.243243),
    ]
