"""Every dialect of every format gives the right network."""

import gzip

import numpy as np
import pytest
from numpy.testing import assert_allclose

from bnlang.formats import read_network
from bnlang.network.full_table import full_table
from tests.formats.support import SAMPLES, joint, read_string, sample, table, variable

LAWNS = sorted(path.name for path in SAMPLES.glob("lawn*"))
LAWN = np.einsum(
    "s,sh,shg->shg",
    [0.5, 0.3, 0.2],
    [[0.6, 0.4], [0.1, 0.9], [0.1, 0.9]],
    [[[0.8, 0.2], [0.05, 0.95]], [[0.85, 0.15], [0.25, 0.75]], [[1, 0], [0.9, 0.1]]],
)


@pytest.mark.parametrize("name", LAWNS)
def test_each_sample_is_the_same_network(name):
    network = read_network(SAMPLES / name)
    assert_allclose(joint(network), LAWN, atol=1e-15)
    assert not network.potentials
    if not name.endswith(".uai"):
        assert variable(network, "Sky").states == ("sun", "cloud", "rain")
        assert variable(network, "Hose").states == ("on", "off")
        assert variable(network, "Grass").parents == ("Sky", "Hose")


@pytest.mark.parametrize("name", LAWNS)
def test_zipped_with_windows_line_ends_and_the_wrong_ending(name, tmp_path):
    path = tmp_path / "MODEL.BIF.GZ"
    path.write_bytes(gzip.compress(sample(name).replace("\n", "\r\n").encode("utf-8-sig")))
    assert_allclose(joint(read_network(path)), LAWN, atol=1e-15)


@pytest.mark.parametrize(
    ("listed", "states"),
    [
        ("very low, very high", ("very low", "very high")),
        ("low high", ("low", "high")),
        ("1, 0", ("1", "0")),
        ("_0_5], f(x)", ("_0_5]", "f(x)")),
        ("(0,5], (5,9)", ("(0,5]", "(5,9)")),
        (r'"a, b; }", "say \"//\""', ("a, b; }", 'say "//"')),
    ],
)
def test_bif_states(listed, states, tmp_path):
    second = listed.removeprefix(states[0]).lstrip(", ") if listed[0] != '"' else listed[11:]
    text = f"""network n {{
        variable 1st-A {{ type discrete [2] {{ {listed} }}; }}
        variable the B {{ type discrete [2] {{ y, n }}; }}
        probability ( 1st-A ) {{ default 0.5 0.5; }}
        probability ( the B | 1st-A ) {{ ( {second} ) 1, 0; default 0, 1; }}
    }}"""
    network = read_string(tmp_path, "a.bif", text)
    assert variable(network, "1st-A").states == states
    assert table(network, "the B").tolist() == [[0, 1], [1, 0]]


def test_rounding_is_mended(tmp_path):
    text = sample("lawn.bif").replace("0.5, 0.3, 0.2", "0.33, 0.33, 0.33")
    assert_allclose(table(read_string(tmp_path, "a.bif", text), "Sky"), 1 / 3, rtol=1e-15)


def test_a_stray_byte_in_a_comment_does_no_harm(tmp_path):
    (tmp_path / "a.bif").write_bytes(b"// S\xf8ren\n" + sample("lawn.bif").encode())
    assert_allclose(joint(read_network(tmp_path / "a.bif")), LAWN)


def test_xml_is_read_in_the_encoding_it_declares(tmp_path):
    (tmp_path / "a.xdsl").write_bytes(sample("lawn.xdsl").replace("wet", "våd").encode("latin-1"))
    assert variable(read_network(tmp_path / "a.xdsl"), "Grass").states == ("våd", "dry")


def test_xdsl_gates():
    network = read_network(SAMPLES / "cellar.xdsl")
    assert table(network, "Drain").tolist() == [[0, 1], [1, 0], [0, 1]]
    assert list(network.gates) == [2]
    water = full_table(network, 2).table
    assert_allclose(water[0, 1], [0, 0.1, 0.9])  # the leak alone
    dry, no_flood = 0.25 * 0.5 * 0.9, 0.5 * 0.8  # in a storm, with the drain blocked
    assert_allclose(water[1, 0], [1 - no_flood, no_flood - dry, dry])


def test_net_class_with_unlabelled_states_and_counts(tmp_path):
    text = """class C { inputs = ();
        node N { states = ("" ""); subtype = number; state_values = (1 5); }
        node I { states = ("" ""); subtype = interval; state_values = (0 2 inf); }
        potential (N) { data = (1 1); }
        potential (I) { data = (30 10); }
    }"""
    network = read_string(tmp_path, "a.net", text)
    assert [v.states for v in network.variables] == [("1", "5"), ("0 - 2", "2 - inf")]
    assert table(network, "I").tolist() == [0.75, 0.25]


def test_dne_function_tables_and_discretised_nodes(tmp_path):
    text = """bnet B {
        node A { discrete = TRUE; levels = (3, 7); probs = (0.25); };
        node B { states = (y, n); parents = (A); functable = (#1, y); equation = "B (A) = 1"; };
        node C { discrete = FALSE; levels = (0, 1, 2); parents = (A); functable = (2, 0.5); };
        node D { states = (y, n); levels = (5, 0); parents = (A); functable = (0, 5.0); };
    };"""
    network = read_string(tmp_path, "a.dnet", text)
    assert variable(network, "A").states == ("3", "7")
    assert variable(network, "C").states == ("0 to 1", "1 to 2")
    assert table(network, "A").tolist() == [0.25, 0.75]
    assert table(network, "B").tolist() == table(network, "C").tolist() == [[0, 1], [1, 0]]
    assert table(network, "D").tolist() == [[0, 1], [1, 0]]


def test_a_dne_row_may_name_a_certain_state(tmp_path):
    network = read_string(tmp_path, "a.dne", sample("lawn.dne").replace("((0.6),", "((#1),"))
    assert table(network, "Hose").tolist() == [[0, 1], [0.1, 0.9], [0.1, 0.9]]


def test_a_dsc_node_may_be_called_default(tmp_path):
    network = read_string(tmp_path, "a.dsc", sample("lawn.dsc").replace("Hose", "default"))
    assert variable(network, "Grass").parents == ("Sky", "default")
