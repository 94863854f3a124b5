import itertools
import json
import math
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings

import bnlang
from tests.networks import seeds, sketch
from tests.oracle import summed_to

LAWN = """\
# The lawn, as observed.
param days = 2
var Rain ~ ?  # from the diary
var Wet: {dry, damp} | Rain ~ ?
query P(Rain | Wet = damp, do(Wet = damp))
"""
DIARY = pd.DataFrame({"Rain": [True, True, True, False], "Wet": ["damp", "damp", "dry", "dry"]})


def with_gaps(table, share, seed=0):
    frame = table.to_pandas().astype(object)
    return frame.mask(np.random.default_rng(seed).random(frame.shape) < share)


def unknown_text(drawn):
    lines = []
    for variable, (parents, _) in drawn.tables.items():
        states = ", ".join(f"s{state}" for state in range(drawn.sizes[variable]))
        header = f"| {', '.join(f'V{parent}' for parent in parents)}" if parents else ""
        lines.append(f"var V{variable}: {{{states}}} {header} ~ ?")
    return "\n".join(lines)


def test_complete_cases_are_counted():
    fitted = bnlang.compile(LAWN).fit(DIARY)
    assert float(fitted.query("P(Rain)")) == pytest.approx(3.5 / 5)
    assert fitted.query("P(Wet | Rain)")["damp"] == pytest.approx(2.5 / 4)
    assert fitted.run()[0][True] == pytest.approx(3.5 / 5)
    plain = bnlang.compile(LAWN).fit(DIARY, prior=0).report
    assert plain.method == "counts"
    assert plain.log_likelihood == pytest.approx(math.log(0.5 * 0.5 * 0.25 * 0.25))
    assert plain.thin_rows[0] == ("Wet", {"Rain": "false"}, 1)


def test_the_fitted_file_is_the_users_own(command, tmp_path):
    (tmp_path / "lawn.bn").write_text(LAWN)
    DIARY.to_csv(tmp_path / "diary.csv", index=False)
    status, out, _ = command(
        "fit", "lawn.bn", "diary.csv", "-o", "fitted.bn", "--set", "days=3", "--json"
    )
    assert (status, json.loads(out)["cases"]) == (0, 4)
    assert (tmp_path / "fitted.bn").read_text() == (
        "# The lawn, as observed.\n"
        "param days = 3\n"
        "var Rain ~ 0.7  # from the diary\n"
        "var Wet: {dry, damp} | Rain {\n"
        "  false -> [0.75,  0.25]\n"
        "  true  -> [0.375, 0.625]\n"
        "}\n"
        "query P(Rain | Wet = damp, do(Wet = damp))\n"
    )
    assert "still to be learned" in command("run", "lawn.bn")[2]


@settings(max_examples=25)
@given(seeds)
def test_em_steps_as_enumeration_would_and_never_falls(seed):
    drawn = sketch(np.random.default_rng(seed), count=4)
    frame = with_gaps(drawn.model().sample(40, seed=1), 0.3)
    if seed % 2:
        frame["V1"] = "s0"
    model = bnlang.compile(unknown_text(drawn))
    first, second = (model.fit(frame, prior=0, iterations=n, tolerance=1e-300) for n in (1, 2))
    assert all(b >= a - 1e-9 for a, b in itertools.pairwise(second.report.history))
    joint, expected, log_likelihood = first.query("P(V0, V1, V2, V3)").array, 0, 0
    for row in frame.itertuples(index=False):
        weights = joint
        for v, state in enumerate(row):
            if isinstance(state, str):
                weights = weights * drawn.along(v, np.arange(drawn.sizes[v]) == int(state[1:]))
        expected, log_likelihood = (
            expected + weights / weights.sum(),
            log_likelihood + math.log(weights.sum()),
        )
    assert first.report.log_likelihood == pytest.approx(log_likelihood)
    for variable, (parents, _) in drawn.tables.items():
        counts = summed_to(expected, [*parents, variable])
        table = second._network.conditionals[variable].table
        assert table * counts.sum(axis=-1, keepdims=True) == pytest.approx(counts, abs=1e-6)


def test_one_question_mark_in_a_loop_is_one_table(tmp_path):
    text = "var X[0] ~ 0.5\nfor t in 1..6 {{ var X[t] | X[t - 1] {} }}"
    truth = bnlang.compile(text.format("{ true -> 0.8; false -> 0.3 }"))
    bnlang.compile(text.format("~ ?")).fit(with_gaps(truth.sample(4000, seed=1), 0.2)).save(
        tmp_path / "f.bn"
    )
    fitted = bnlang.load(tmp_path / "f.bn")
    assert (tmp_path / "f.bn").read_text().count("->") == 2
    assert float(fitted.query("P(X[4] | X[3])")) == pytest.approx(0.8, abs=0.02)


def test_a_hidden_class_is_found_and_must_be_named():
    text = "var Kind ~ {}\nfor i in 1..5 {{ var Sign[i] | Kind {} }}"
    rows = bnlang.compile(text.format(0.3, "{ true -> 0.9; false -> 0.2 }")).sample(3000, seed=1)
    model, signs = bnlang.compile(text.format("?", "~ ?")), rows.drop_columns("Kind")
    with pytest.raises(bnlang.Error, match="no column for Kind"):
        model.fit(signs)
    fitted = model.fit(signs, hidden=["Kind"])
    assert fitted.report.converged
    assert min(fitted.marginals()["Kind"].values()) == pytest.approx(0.3, abs=0.03)
    assert model.fit(signs, hidden=["Kind"]).report == fitted.report


def test_written_tables_count_as_earlier_cases(tmp_path):
    model = bnlang.compile(
        "var Rain ~ 0.5  # a guess\nvar Wet: {dry, damp} | Rain { else -> uniform }"
    )
    with pytest.raises(bnlang.Error, match="no table to learn"):
        model.fit(DIARY)
    twice = pickle.loads(pickle.dumps(model.fit(DIARY, update=8))).fit(DIARY, update=12)
    twice.save(tmp_path / "updated.bn")
    assert "# a guess" in (tmp_path / "updated.bn").read_text()
    for fitted in (twice, bnlang.load(tmp_path / "updated.bn")):
        assert float(fitted.query("P(Rain)")) == pytest.approx((4 + 6) / 16)
        assert fitted.query("P(Wet | Rain)")["damp"] == pytest.approx((2 + 4) / 10)


def test_gates_stay_as_they_are():
    text = "var A ~ {}\nvar B ~ 0.4\nvar Alarm ~ noisy_or {{ A -> 0.9; B -> 0.5 }}"
    frame = with_gaps(bnlang.compile(text.format(0.3)).sample(5000, seed=1), 0.4)
    assert float(bnlang.compile(text.format("?")).fit(frame).query("P(A)")) == pytest.approx(
        0.3, abs=0.03
    )


@pytest.mark.parametrize("other", [True, None])
def test_an_impossible_case_is_named(other):
    model = bnlang.compile("var A ~ ?\nvar B = A\nvar C ~ ?")
    with pytest.raises(bnlang.Error, match=r"row 2 .* is impossible"):
        model.fit(pd.DataFrame({"A": [True, True], "B": [True, False], "C": [True, other]}))


def test_imports_follow_a_model_that_is_saved_elsewhere(tmp_path):
    (tmp_path / "parts.bn").write_text("type Lawn = {dry, damp}\nparam dry = 1")
    (tmp_path / "lawn.bn").write_text('import "parts.bn"\nvar Wet: Lawn ~ ?\nvar Rain | Wet ~ ?')
    (tmp_path / "out").mkdir()
    bnlang.load(tmp_path / "lawn.bn").fit(DIARY, prior=0).save(tmp_path / "out" / "fitted.bn")
    assert float(bnlang.load(tmp_path / "out" / "fitted.bn").query("P(Rain)")) == pytest.approx(
        0.75
    )


@pytest.mark.parametrize("restarts", [None, 0])
def test_an_empty_column_is_a_hidden_variable(restarts):
    signs = "var H ~ {}; for i in 1..4 {{ var X[i] {} }}"
    rows = bnlang.compile(signs.format(0.4, "~ if H then 0.9 else 0.1")).sample(3000, seed=1)
    rows = rows.set_column(0, "H", pa.nulls(len(rows)))
    fitted = bnlang.compile(signs.format("?", "| H ~ ?")).fit(rows, restarts=restarts)
    assert sorted(fitted.table("X[1]").array[:, 1]) == pytest.approx([0.1, 0.9], abs=0.03)


def test_an_update_names_what_it_leaves():
    model = bnlang.compile("var A ~ 0.5; var B ~ if A then 0.2 else 0.7")
    report = model.fit(model.sample(10, seed=1), update=1).report
    assert report.unchanged == ("B",)
    assert "left as written  B" in str(report)
