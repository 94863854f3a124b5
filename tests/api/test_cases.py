"""Sampling rows, and predicting for tables as people really save them."""

import gzip
import io
import math
import re
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings

import bnlang
from bnlang.api.cases import delimited
from tests.engines.test_against_enumeration import EVIDENCE
from tests.networks import grid_tables, seeds, sketch
from tests.oracle import summed_to

CLINIC = """
var Flu ~ 0.2
var Ward: {None, NA, "01"} ~ [0.5, 0.3, 0.2]
var Temp: bins(35, 37.5, 42) | Flu { true -> [0.1, 0.9]; false -> [0.95, 0.05] }
var Cough | Flu, Ward { true, _ -> 0.8; false, None -> 0.1; false, NA -> 0.3; else -> 0 }
"""
CLEAN = "id,Ward,Temp,Cough\n007,None,38.5,true\n008,NA,,true\n009,01,36.6,\n"
FINDINGS = [
    {"Ward": "None", "Temp": 38.5, "Cough": True},
    {"Ward": "NA", "Cough": True},
    {"Ward": "01", "Temp": 36.6},
]


@pytest.fixture(scope="module")
def clinic():
    return bnlang.compile(CLINIC)


def check_predictions(clinic, frame):
    assert list(frame["P(Flu=true)"]) == pytest.approx(
        [clinic.marginals(f)["Flu"][True] for f in FINDINGS]
    )
    assert list(frame["log_p"]) == pytest.approx(
        [clinic.query("Z(*)", f).log_value for f in FINDINGS]
    )


@pytest.mark.parametrize("evidence", EVIDENCE)
@settings(max_examples=10)
@given(seeds)
def test_rows_follow_the_joint_distribution(evidence, seed):
    rng = np.random.default_rng(seed)
    drawn = sketch(rng, count=4, has_factors=seed % 3 == 0)
    text, joint = evidence(rng, drawn)
    if not joint.any():
        with pytest.raises(bnlang.Error, match=r"impossible|weight 0"):
            drawn.model().sample(10, text or None)
        return
    rows = drawn.model().sample(20_000, text or None, seed=1)
    counts = np.zeros(joint.shape)
    np.add.at(
        counts, tuple(column.combine_chunks().indices.to_numpy() for column in rows.columns), 1
    )
    expected = joint / joint.sum() * len(rows)
    assert np.all(np.abs(counts - expected) <= 5 * np.sqrt(expected) + 3 * (expected > 0))


def test_rows_are_exact_where_the_tree_does_not_fit():
    model, evidence = bnlang.from_tables(grid_tables(7)), {"C6_6": "a", "C6_3": "b", "C3_6": "a"}
    rows = model.sample(20_000, evidence, seed=2, memory=5000).to_pandas()
    for name, distribution in model.marginals(evidence).items():
        assert (rows[name] == "a").mean() == pytest.approx(distribution["a"], abs=0.016)


def test_a_fresh_seed_is_reported_and_repeats(clinic):
    first, second = clinic.sample(500), clinic.sample(500)
    assert not first.equals(second)
    assert clinic.sample(500, seed=int(first.schema.metadata[b"seed"])).equals(first)
    assert len(clinic.sample(0)) == 0


@settings(max_examples=25)
@given(seeds)
def test_predictions_agree_with_enumeration(seed):
    rng = np.random.default_rng(seed)
    drawn = sketch(rng, count=6, has_factors=seed % 3 == 0)
    if not (joint := drawn.joint()).any():
        return
    states = np.array([rng.integers(-1, size, 200) for size in drawn.sizes])
    table = pa.table(
        {f"V{v}": [f"s{s}" if s >= 0 else None for s in row] for v, row in enumerate(states)}
    )
    targets = [0, 3][: 1 + seed % 2]
    found = drawn.model().predict(table, [f"V{target}" for target in targets]).to_pylist()
    for row, case in zip(found, states.T):
        weights = joint / joint.sum()
        for v, state in enumerate(case):
            if state >= 0 and v not in targets:
                weights = weights * drawn.along(v, np.arange(drawn.sizes[v]) == state)
        total = weights.sum()
        assert row["log_p"] == (pytest.approx(math.log(total), abs=1e-9) if total else -math.inf)
        for target in targets:
            expected = pytest.approx(summed_to(weights, [target])[0] / total) if total else None
            assert row[f"P(V{target}=s0)"] == expected


def test_long_evidence_does_not_underflow_in_a_table():
    model = bnlang.compile(
        "var C ~ 0.3\nfor i in 1..400 { var S[i] | C { true -> 0.999; false -> 0.001 } }"
    )
    [row] = model.predict(pa.table({f"S[{i}]": [i % 2] for i in range(1, 401)}), "C").to_pylist()
    assert (row["P(C=true)"], row["log_p"]) == pytest.approx((0.3, 200 * math.log(0.999 * 0.001)))


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_frame_comes_back_as_its_own_kind(clinic, kind):
    frame = kind(
        {
            "ward ": ["None", "NA", "01"],
            "Temp": [38.5, None, 36.6],
            "Cough": [1, 1, None],
            "Flu": list("xyz"),
        }
    )
    found = clinic.predict(frame, targets=["Flu"])
    assert type(found) is type(frame)
    check_predictions(clinic, pa.table(found).to_pydict())
    assert pa.table(found).column_names[:4] == ["ward ", "Temp", "Cough", "Flu"]


def test_pandas_keeps_its_index_and_may_mix_types(clinic):
    columns = {
        "Ward": pd.Categorical(["None", "NA", "01"]),
        "Temp": ["38.5", pd.NA, 36.6],
        "Cough": [True, "YES", np.nan],
    }
    found = clinic.predict(pd.DataFrame(columns, index=[7, 7, 3]), "Flu")
    assert list(found.index) == [7, 7, 3]
    check_predictions(clinic, found)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Ward round,,,\n\n" + CLEAN.replace("\n008", "\n\n008") + ",,,\n,,,\n  \n",
        CLEAN.replace("true", " TRUE ").replace("Temp", " temp").replace(",,", ",N/A,"),
        CLEAN.replace("\n", ",\n").replace("Cough,", "Cough"),
    ],
)
def test_files_as_spreadsheets_save_them(clinic, tmp_path, text):
    (tmp_path / "cases.csv").write_bytes(text.encode())
    found = clinic.predict(tmp_path / "cases.csv", "Flu").to_pydict()
    assert found["id"] == ["007", "008", "009"]
    check_predictions(clinic, found)


def workbook(rows):
    """The least that is an xlsx file."""

    def cell(value):
        if isinstance(value, str):
            return f'<c t="inlineStr"><is><t>{value}</t></is></c>'
        return (
            "<c/>"
            if value is None
            else f'<c t="{"nb"[isinstance(value, bool)]}"><v>{+value}</v></c>'
        )

    relation = '<Relationships><Relationship Id="r" Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/{}" Target="{}"/></Relationships>'  # noqa: E501
    body = "".join(f'<row r="{n}">{"".join(map(cell, row))}</row>' for n, row in enumerate(rows, 1))
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("_rels/.rels", relation.format("officeDocument", "xl/workbook.xml"))
        archive.writestr(
            "xl/workbook.xml",
            '<workbook xmlns:r="r"><sheets><sheet name="May" r:id="r"/></sheets></workbook>',
        )
        archive.writestr("xl/_rels/workbook.xml.rels", relation.format("worksheet", "sheet.xml"))
        archive.writestr("xl/sheet.xml", f"<worksheet><sheetData>{body}</sheetData></worksheet>")
    return content.getvalue()


def test_workbooks_parquet_and_gzip(clinic, tmp_path):
    rows = [
        ["Ward round"],
        [],
        ["Ward", "Temp", "Cough"],
        ["None", 38.5, True],
        [],
        ["NA", None, True],
        ["01", 36.6],
    ]
    (tmp_path / "a.xlsx").write_bytes(workbook(rows))
    (tmp_path / "b.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    (tmp_path / "parts").mkdir()
    for number, row in zip((2, 9, 10), pa.Table.from_pylist(FINDINGS).to_batches(1)):
        pq.write_table(pa.table(row), tmp_path / "parts" / f"part-{number}.parquet")
    for name in ("a.xlsx", "b.csv.gz", "parts"):
        check_predictions(clinic, clinic.predict(tmp_path / name, "Flu").to_pydict())


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (
            CLEAN.replace("\n009,01", "\n\n009,02"),
            r"(?s)cases.csv:5:5: error: row 3, column Ward: .*None, NA and 01",
        ),
        (CLEAN.replace("38.5", "385"), "row 1, column Temp: 385 is outside the bins"),
        (CLEAN + "010,NA\n", "cases.csv:5:1: error: this row has 2 cells, but the header has 4"),
        (CLEAN.replace("38.5", '"1,234"'), "could be a fraction or a number of thousands"),
        (CLEAN.replace("id", "Ward"), "columns 1 and 2 of cases.csv are all Ward"),
        (CLEAN.replace("id", "log_p"), "already has a column log_p"),
        ("a,b\n1,2\n", "no column of cases.csv is a variable"),
        ("", "cases.csv is empty"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.replace("009", "é").encode("latin-1"), "cases.csv:4:1: error: this is not UTF-8"),
    ],
)
def test_a_bad_table_names_its_fault_and_writes_nothing(command, tmp_path, content, cause):
    (tmp_path / "m.bn").write_text(CLINIC)
    (tmp_path / "cases.csv").write_bytes(
        content if isinstance(content, bytes) else content.encode()
    )
    (tmp_path / "out.csv").write_text("as it was")
    status, _, errors = command("predict", "m.bn", "cases.csv", "--target", "Flu", "-o", "out.csv")
    assert status == 1
    assert re.search(cause, errors), errors
    assert (tmp_path / "out.csv").read_text() == "as it was"
    assert len(list(tmp_path.iterdir())) == 3


def test_rows_keep_their_order_across_pieces(clinic, tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 512)
    temperatures = [f"{35 + i / 200}" if i % 7 else "" for i in range(1, 1001)]
    (tmp_path / "cases.csv").write_text("Temp,Ward\n" + "".join(f"{t},\n" for t in temperatures))
    found = clinic.predict(tmp_path / "cases.csv", "Flu")
    assert found["Temp"].to_pylist() == temperatures
    whole = clinic.predict(pd.DataFrame({"Temp": temperatures}), "Flu")
    assert found["log_p"].to_pylist() == list(whole["log_p"])


def test_the_command_reports_gaps_and_impossible_rows(command, tmp_path):
    (tmp_path / "m.bn").write_text(CLINIC + "var Age ~ 0.5")
    (tmp_path / "cases.csv").write_text('note,Flu,Ward,Cough\n"a, b",no,01,yes\n')
    status, out, errors = command("predict", "m.bn", "cases.csv", "--target", "Age")
    assert status == 0
    assert out.splitlines()[1] == '"a, b",no,01,yes,,,-inf'
    assert "no column for Temp" in errors
    assert "1 row of 1 is impossible" in errors


def test_a_column_that_is_nearly_a_variable_is_pointed_out(clinic):
    with pytest.warns(UserWarning, match="did you mean the variable Cough"):
        clinic.predict(pd.DataFrame({"Ward": ["NA"], "Coughs": [True]}), "Flu")


def test_a_model_too_wide_gets_standard_errors():
    model, notes = bnlang.from_tables(grid_tables(45)), []
    table = pa.table({"C44_44": ["a", None]})
    first, second = model.predict(table, "C0_0", notes.append, tolerance=0.02).to_pylist()
    assert first["stderr(P(C0_0=a))"] > 0
    assert second["stderr(P(C0_0=a))"] == 0
    assert any("too wide" in note for note in notes)


def test_sample_writes_what_predict_reads(command, tmp_path):
    (tmp_path / "m.bn").write_text(CLINIC)
    for name in ("rows.csv", "rows.tsv.gz", "rows.parquet"):
        assert (
            command(
                "sample", "m.bn", "-n", 50, "--given", "do(Flu = true)", "--seed", 4, "-o", name
            )[0]
            == 0
        )
    outputs = {
        command("predict", "m.bn", name, "--target", "Ward")[1]
        for name in ("rows.csv", "rows.tsv.gz", "rows.parquet")
    }
    [output] = outputs
    assert [line.split(",")[0] for line in output.splitlines()] == ["Flu"] + ["true"] * 50


def test_no_table_library_is_imported_until_it_is_used():
    script = (
        "import sys, bnlang\nbnlang.load('std.asia').run()\n"
        "assert not {'pandas', 'polars', 'pyarrow', 'distributed'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("later", ["", '"call back"'])
def test_an_open_quote_does_not_swallow_rows(tmp_path, later):
    (tmp_path / "cases.csv").write_text(f'Xray,note\nno,\nyes,"5 inch\nno,\nno,{later}\nno,\n')
    with pytest.raises(bnlang.Error, match=r"cases.csv:3:1: error: a quote .* is never closed"):
        bnlang.load("std.asia").predict(tmp_path / "cases.csv", "Cancer")


def test_a_quoted_cell_may_span_lines(tmp_path):
    (tmp_path / "cases.csv").write_text('Xray,note\nyes,"two\nlines"\nno,"a" b\n')
    found = bnlang.load("std.asia").predict(tmp_path / "cases.csv", "Cancer")
    assert found["note"].to_pylist() == ["two\nlines", "a b"]


def test_an_empty_line_of_a_lone_column_is_a_gap(tmp_path):
    (tmp_path / "cases.csv").write_text("Xray\nyes\n\nno\n\n")
    notes = []
    found = bnlang.load("std.asia").predict(tmp_path / "cases.csv", "Cancer", notes.append)
    assert found["P(Cancer=true)"][1].as_py() == pytest.approx(0.055)
    assert (len(found), notes[-1]) == (3, "passed over 1 empty row")


def test_a_header_alone_gives_no_rows(tmp_path):
    (tmp_path / "cases.csv").write_text("Xray,Smoker\n")
    found = bnlang.load("std.asia").predict(tmp_path / "cases.csv", "Cancer")
    assert (len(found), found.column_names[-1]) == (0, "log_p")


def test_points_between_semicolons_may_part_thousands(tmp_path):
    model = bnlang.compile("var Pay: bins(0, 1000, inf) ~ uniform; var Rich = Pay >= 1000")
    path = tmp_path / "cases.csv"
    path.write_text("Pay;Rich\n1.500;\n25.000;\n")
    with pytest.raises(bnlang.Error, match="could be a fraction or a number of thousands"):
        model.predict(path, "Rich")
    path.write_text("Pay;Rich\n1.500;\n2000.25;\n")
    assert model.predict(path, "Rich")["P(Rich=true)"].to_pylist() == [0, 1]


def test_the_columns_of_parquet_files_are_merged(tmp_path):
    pq.write_table(pa.table({"Xray": [1]}), tmp_path / "a.parquet")
    pq.write_table(pa.table({"Smoker": [1], "Xray": [1]}), tmp_path / "b.parquet")
    found = bnlang.load("std.asia").predict(tmp_path, "Cancer")["P(Cancer=true)"].to_pylist()
    assert found == pytest.approx([0.4887114, 0.6459914])


@pytest.mark.parametrize("targets", ["Rain", "Rain[*]", ["Rain[0]", "Rain"]])
def test_one_name_stands_for_a_family_of_targets(targets):
    found = bnlang.load("std.umbrella").predict(pa.table({"Umbrella[1]": [True]}), targets)
    assert found.column_names[2:-1:2] == [f"P(Rain[{t}]=true)" for t in range(6)]
