"""What is malformed, or is no discrete network, ends in an error with a place and a cause."""

import random
import re

import numpy as np
import pytest

from bnlang.diagnostics import CompileError
from bnlang.formats import read_network
from tests.formats.support import SAMPLES, joint, read_string, sample

# For each sample: text to replace, its replacement, the line of the error, and its cause.
FAULTS = {
    "lawn.bif": [
        ("0.25, 0.75", "0.25, 0.65", 25, "Grass for Sky = cloud, Hose = off sums to 0.9"),
        ("0.25, 0.75", "-0.25, 1.25", 25, "negative"),
        ("0.25, 0.75", "nan, 1", 25, "holds nan"),
        ("0.25, 0.75", "0, 0", 25, "all zeros"),
        ("0.25, 0.75", "0.25, O.75", 25, "`O.75` in the table of Grass is not a number"),
        ("0.25, 0.75", "0,25, 0,75", 25, "4 numbers, but Grass has 2 states"),
        ("0.25, 0.75;", "0.25, 0.75", 25, "does not end"),
        ("0.9, 0.1;", "0.9, 0.1", 26, "does not end"),
        ("(cloud, off)", "(clod, off)", 25, "did you mean cloud"),
        ("(cloud, off)", "(cloud)", 25, "names 1 state, but Grass has 2 parents"),
        ("(cloud, off)", "(sun, off)", 25, "second row for Sky = sun, Hose = off"),
        ("(cloud, off) 0.25, 0.75;", "", 20, "missing the row for Sky = cloud, Hose = off"),
        ("Hose | Sky", "Hose | Ski", 16, "Ski is a parent of Hose, but is not declared"),
        ("Sky, Hose )", "Sky, Sky )", 20, "the parent Sky twice"),
        ("Grass | Sky, Hose", "Grass, Sky | Hose", 20, "expected `( child | parents )`"),
        ("( Sky ) {\n  table", "( Sky | Grass ) {\n  default", 13, "cycle"),
        ("( Hose | Sky )", "( Sky )", 16, "Sky has two tables"),
        ("variable Hose", "variable Sky", 7, "declared twice"),
        ("on, off", "on, on", 7, "the state on twice"),
        ("[ 3 ]", "[ 4 ]", 5, "declared with 4 states, but lists 3"),
        ("discrete [ 2 ] { on, off }", "continuous", 8, "Hose is a continuous node"),
        ("table 0.5, 0.3, 0.2;", "", 13, "of Sky is missing or empty"),
        ("table 0.5, 0.3, 0.2;", "table 0.5, 0.5;", 14, "2 numbers, not 3"),
        ("probability ( Sky", "probabilty ( Sky", 13, "unexpected `probabilty`"),
        ("0.9, 0.1;\n}", "0.9, 0.1;", 26, "ends too early"),
    ],
    "lawn.xmlbif": [
        ('"nature"', '"decision"', 7, "Sky is a decision node"),
        ("0.25 0.75", "0.25 0.25", 18, "Sky = cloud, Hose = off sums to 0.5"),
        ("</FOR><GIVEN>Sky</GIVEN><T", "</GIVEN><T", 13, "malformed XML"),
        ("<FOR>Sky</FOR>", "", 12, "has no <for>"),
        ("]>", '<!ENTITY e SYSTEM "other.txt">]>', 4, "entity e is not expanded"),
        ("<PROPERTY/>", "<a>" * 300, 10, "limit of 200 levels"),
    ],
    "lawn.net": [
        ("discrete node", "continuous node", 3, "Hose is a continuous node"),
        ("discrete node", "utility", 3, "Hose is a utility node"),
        ("discrete node", "discrete function", 3, "Hose is a function node"),
        ("discrete node Hose", "instance Hose : Tap (; a = b)", 3, "instance of the class Tap"),
        ("data = ((0.6 0.4) (0.1 0.9) (0.1 0.9));", "", 6, "does not evaluate model_data"),
        ("(Hose | Sky)", "(Hose Sky)", 6, "exactly one node"),
        ("experience = (12)", "data = (1 0 0)", 5, "`data` is given twice"),
        ('sky";', 'sky"', 2, "unexpected `=`"),
        ("0.25 0.75", "0.25 0.95", 13, "sums to 1.2"),
    ],
    "cellar.xdsl": [
        ("deterministic", "decision", 7, "Drain is a decision node"),
        ("noisymax", "noisyadder", 12, "Water is a noisyadder node"),
        ("</nodes>", '</nodes><dynamic><cpt id="Rain" /></dynamic>', 18, "Rain is a temporal"),
        ("clear blocked clear", "clear blocked", 10, "lists 2 states, but has 3 rows"),
        ("clear blocked clear", "clear block clear", 10, "Drain has no state block"),
        ("1 2 0 0 1", "1 1 0 0 1", 15, "repeat a state of Rain"),
        ("1 2 0 0 1", "1 2 0", 15, "3 strengths"),
        (" 0 0.1 0.9", "", 16, "15 parameters, not 18"),
    ],
    "lawn.dsc": [
        ("(1, 1)", "(3, 1)", 25, "Sky has no state with the index `3`"),
        ("(1, 1)", "(0, 1)", 25, "second row"),
        ("default :", "", 18, "does not say which states"),
        ("(0) :", "function: max; (0) :", 17, "the function `max`"),
    ],
    "lawn.dne": [
        ("CONSTANT", "UTILITY", 7, "Note is a utility node"),
        ("CONSTANT", "NATURE", 7, "Note is a continuous node"),
        ("CONSTANT", "DISCONNECTED", 7, "disconnected"),
        ("parents = (Sky);", "parents = (Sky); delays = (1);", 14, "Hose is a temporal node"),
        ("probs = (0.5, 0.3, 0.2)", 'equation = "1"', 8, "does not evaluate equations"),
        ("((0.6),", "((1.6),", 18, "sums to 1.6"),
        ("((0.6),", "((0.2, 0.2, 0.6),", 18, "3 numbers, not 2"),
        ("(0.5, 0.3, 0.2)", "(0.5, , 0.2)", 12, "a number is missing in the table of Sky"),
        ("(wet, dry)", "(wet, damp, dry)", 25, "12 numbers, not 18"),
        ("((0.6),", "((#2),", 18, "Hose has no state with the index `2`"),
        ("node Grass", "nod Grass", 22, "looks like a node"),
        ("Grass (Chance)", "Grass (Chanse)", 22, "did you mean Chance"),
    ],
    "lawn.uai": [
        ("BAYES", "BAYS", 2, "starts with BAYES or MARKOV"),
        ("2 0 1\n", "2 0 3\n", 8, "from 0 to 2, not 3"),
        ("2 0 1\n", "2 1 1\n", 8, "names a variable twice"),
        ("12\n", "11\n", 10, "must be 12, not 11"),
        ("0.5 0.3 0.2", "0.5 -0.3 0.2", 13, "holds -0.3"),
        ("0.5 0.3 0.2", "0 0 0", 13, "all zeros"),
        ("0.6 0.4 0.1", "0.6 0.4", 15, "ends before"),
        ("0.6 0.4 0.1", "0.6 0.4 0.1 0.1", 15, "1 number too many"),
        ("3 2 2\n", "3 2 2e9\n", 4, "from 1 to 10,000,000"),
    ],
}


@pytest.mark.parametrize(
    ("name", "old", "new", "line", "cause"),
    [
        pytest.param(name, *fault, id=f"{name}: {fault[3]}")
        for name, faults in FAULTS.items()
        for fault in faults
    ],
)
def test_fault(name, old, new, line, cause, tmp_path):
    assert old in sample(name)
    with pytest.raises(CompileError, match=re.escape(cause)) as caught:
        read_string(tmp_path, name, sample(name).replace(old, new))
    assert [(d.file, d.line) for d in caught.value.diagnostics] == [(str(tmp_path / name), line)]


def test_an_empty_file(tmp_path):
    with pytest.raises(CompileError, match="is empty"):
        read_string(tmp_path, "a.xdsl", "\n")


def test_all_faults_are_reported_at_once(tmp_path):
    text = sample("lawn.bif").replace("0.5, 0.3", "0.9, 0.3").replace("(sun) ", "(son) ")
    with pytest.raises(CompileError) as caught:
        read_string(tmp_path, "a.bif", text)
    assert [fault.line for fault in caught.value.diagnostics] == [14, 17]


def test_a_huge_table_is_refused_before_it_is_made(tmp_path):
    names = [f"v{index}" for index in range(40)]
    text = "".join(f"variable {name} {{ type discrete [2] {{a, b}}; }}" for name in names)
    text += f"probability ({' '.join(names)}) {{ default 1 0; }}"
    with pytest.raises(CompileError, match="limit of 100,000,000 entries"):
        read_string(tmp_path, "a.bif", text)


def test_a_name_that_is_not_utf8_is_refused(tmp_path):
    (tmp_path / "a.net").write_bytes(sample("lawn.net").replace("wet", "våd").encode("latin-1"))
    with pytest.raises(CompileError, match="Grass is not UTF-8"):
        read_network(tmp_path / "a.net")


def corrupted(text, rng):
    words = re.findall(r"[\w.]+|\s+|.", text)
    junk = [*'(){}[];,|"<>=#%/\\&-\n', "", "nan", "1e999", "-1", "0", "9" * 30, "é", "/*", "²"]
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(words))
        words[at : at + rng.choice((0, 1, 1, 9))] = [rng.choice(rng.choice((junk, words)))]
    return "".join(words[: rng.randrange(len(words))] if rng.random() < 0.1 else words)


@pytest.mark.parametrize("name", sorted(path.name for path in SAMPLES.iterdir()))
def test_a_corrupted_file_gives_a_clean_error_or_a_sound_network(name, tmp_path):
    rng, refused = random.Random(name), 0
    for _ in range(150):
        try:
            network = read_string(tmp_path, name, corrupted(sample(name), rng))
        except CompileError as error:
            refused += name in str(error)
        else:
            assert all(np.allclose(f.table.sum(axis=-1), 1) for f in network.conditionals.values())
            assert joint(network).min() >= 0
    assert refused > 50
