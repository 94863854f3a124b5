import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import bnlang

TRANSCRIPT = Path(__file__).with_name("transcript.txt")
BNLANG = [sys.executable, "-m", "bnlang"]
FAULTS = [
    ("run", "missing.bn"),
    ("run", "std.aisa"),
    ("run", "std.asia", "-q", "P(Cancr)"),
    ("run", "std.asia", "-q", "P(Xray | Smoker, Cancer, not Either)"),
    ("run", "std.asia", "-q", "P(Dyspnoea)", "--method", "polytree"),
    ("run", "std.asia", "-q", "P(Cancer | Xray)", "--method", "forward"),
    ("run", "std.asia", "-q", "mpe(*)", "--method", "gibbs"),
    ("run", "std.asia", "-q", "P(Cancer | Asia, Xray)", "--method", "rejection", "--samples", 100),
    ("run", "std.rumour", "-q", "marginals(*)", "--method", "enumeration"),
    ("run", "std.umbrella", "--set", "dayz=3"),
    ("run", "false.bn"),
    ("run", "unlearnt.bn"),
    ("run", "std.asia", "--evidence", "seen.csv"),
    ("convert", "std.asia", "asia.docx"),
    ("sample", "std.asia", "-n", 5, "-o", "missing/rows.csv", "--seed", 1),
    ("predict", "std.asia", "cases.csv", "--target", "Cancer", "-o", "out.csv"),
    ("fit", "unlearnt.bn", "cases.csv", "-o", "fitted.bn"),
]
FILES = {
    "false.bn": "var A ~ 0.3\nassert P(A) > 0.5\n",
    "unlearnt.bn": "var Xray ~ ?\nvar Hidden | Xray ~ ?\n",
    "seen.csv": "variable,value\nXray,perhaps\n",
    "cases.csv": "Xray,Smoker\ntrue,false\ntrue,sometimes\n",
}


def test_faults_have_their_transcript(command):
    for name, text in FILES.items():
        Path(name).write_text(text)
    found = ""
    for arguments in FAULTS:
        status, _, err = command(*arguments)
        assert status == 1, arguments
        found += f"$ bnlang {' '.join(map(str, arguments))}\n{err}"
    if os.environ.get("UPDATE_TRANSCRIPTS"):
        TRANSCRIPT.write_text(found, encoding="utf-8")
    assert found == TRANSCRIPT.read_text(encoding="utf-8")
    assert {path.name for path in Path().iterdir()} == FILES.keys()


@pytest.mark.parametrize(
    "arguments",
    [
        (),
        ("run",),
        ("solve", "std.asia"),
        ("run", "std.asia", "--method", "gibs"),
        ("run", "std.asia", "--memory", "lots"),
        ("run", "std.asia", "--time", "nan"),
        ("sample", "std.asia", "-n", "-1"),
    ],
)
def test_wrong_usage_exits_with_2(command, arguments):
    status, out, err = command(*arguments)
    assert (status, out) == (2, "")
    assert "usage:" in err


def test_version_and_help(command):
    assert command("--version")[:2] == (0, f"bnlang {bnlang.__version__}\n")
    assert "--memory" in command("run", "--help")[1]


def test_json_has_each_kind_of_result(command):
    texts = [
        "marginals(Asia)",
        "P(Asia)",
        "log(P(Cancer and not Either))",
        "independent(Asia, Xray)",
    ]
    status, out, _ = command("run", "std.asia", "--json", *(f"-q{text}" for text in texts))
    marginals, table, number, truth = json.loads(out)["results"]
    assert status == 0
    assert marginals["marginals"] == {"Asia": pytest.approx({"false": 0.99, "true": 0.01})}
    assert (table["variables"], table["rows"][1]["states"]) == (["Asia"], ["true"])
    assert (number["kind"], number["value"]) == ("number", None)
    assert (truth["kind"], truth["value"]) == ("truth", False)


def test_a_querys_own_options_win(command):
    texts = ["-qP(Xray)", "-qP(Xray) with method = elimination"]
    out = command("run", "std.asia", "--json", "--method", "forward", "--samples", 999, *texts)[1]
    sampled, exact = json.loads(out)["results"]
    assert (sampled["method"], sampled["exact"], sampled["samples"]) == ("forward", False, 999)
    assert sampled["rows"][0]["stderr"] > 0
    assert (exact["method"], exact["exact"]) == ("elimination", True)


def test_an_error_in_one_query_leaves_the_others(command):
    status, out, err = command("run", "std.asia", "-q", "P(Nothing)", "-q", "P(Asia)")
    assert (status, "0.0100" in out, "Nothing" in err) == (1, True, True)


def test_explain_as_json(command):
    [plan] = json.loads(command("explain", "std.asia", "-qmarginals(*)", "--json")[1])["plans"]
    assert (plan["method"], plan["treewidth"], plan["table_entries"]) == ("junction_tree", 2, 40)
    assert plan["peak_bytes"] > 0


def test_check_reports_each_file(command):
    Path("bad.bn").write_text("var A ~ 2\nvar B ~ C\n")
    status, out, err = command("check", "bad.bn", "std.asia")
    assert (status, out[:12]) == (1, "std.asia: ok")
    assert err.startswith("bad.bn:1:9: error:")
    assert [e["line"] for e in json.loads(command("check", "bad.bn", "--json")[1])["errors"]] == [
        1,
        2,
    ]


def test_a_model_without_queries_gives_all_marginals(command):
    command("convert", "std.asia", "asia.bif.gz")
    [result] = json.loads(command("run", "asia.bif.gz", "--json")[1])["results"]
    assert result["marginals"]["Dyspnoea"]["true"] == pytest.approx(0.4359706)


def without_notes(text):
    return "".join(line for line in text.splitlines(True) if not line.startswith("note:"))


def test_the_wait_for_kernels_is_explained_once(tmp_path):
    arguments = [*BNLANG, "sample", "std.asia", "-n", "1", "--seed", "1"]
    empty_cache = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (
        subprocess.run(arguments, env=empty_cache, capture_output=True, text=True) for _ in range(2)
    )
    assert (first.stderr.count("compiling kernels"), second.stderr) == (1, "")


def test_a_closed_pipe_is_quiet():
    arguments = [*BNLANG, "sample", "std.asia", "-n", "100000000", "--seed", "1"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (without_notes(process.stderr.read().decode()), process.wait()) == ("", 141)


def test_ctrl_c_keeps_the_old_file(tmp_path):
    rows = tmp_path / "rows.csv"
    rows.write_text("old")
    arguments = [*BNLANG, "sample", "std.asia", "-n", "10000000000", "-o", rows]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and sum(p.stat().st_size for p in tmp_path.iterdir()) < 1000:
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        assert (without_notes(process.stderr.read()), process.wait()) == ("interrupted\n", 130)
    assert [(path, path.read_text()) for path in tmp_path.iterdir()] == [(rows, "old")]


@pytest.mark.parametrize("name", ["rows.csv", "rows.parquet", "rows.csv.gz"])
def test_a_full_disk_keeps_the_old_file(command, name):
    resource = pytest.importorskip("resource")
    assert command("sample", "std.asia", "-n", 10, "-o", name)[0] == 0
    old, limits = Path(name).read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        status, _, err = command("sample", "std.asia", "-n", 200_000, "-o", name)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (status, f"cannot write {name}" in err) == (1, True)
    assert [path.read_bytes() for path in Path().iterdir()] == [old]
