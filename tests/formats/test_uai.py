import pytest
from numpy.testing import assert_allclose

from bnlang.diagnostics import CompileError
from bnlang.formats import read_uai_evidence
from tests.formats.support import joint, read_string, variable
from tests.oracle import joint_weights


def test_markov_tables_keep_their_scale_and_the_order_of_their_scope(tmp_path):
    network = read_string(tmp_path, "a.uai", "MARKOV 3  2 3 2  2  2 1 0  0  6 1 2 3 4 5 6  1 10")
    assert joint_weights(network)[..., 0].tolist() == [[10, 30, 50], [20, 40, 60]]
    assert joint_weights(network).sum() == 420  # x2 is in no factor, and still has two states
    assert not network.conditionals


def test_bayes_with_the_child_first(tmp_path):
    network = read_string(tmp_path, "a.uai", "BAYES 2 2 2 2  1 0  2 1 0  2 .5 .5  4 .9 .2 .1 .8")
    assert variable(network, "x1").parents == ("x0",)
    assert_allclose(joint(network), [[0.45, 0.05], [0.1, 0.4]])


@pytest.mark.parametrize(
    ("factors", "weights"),
    [
        ("1 0  2 0 1  2 .5 .5  4 .5 .5 .3 .3", [[0.25, 0.25], [0.15, 0.15]]),
        ("2 1 0  2 0 1  4 .5 .5 .2 .8  4 .5 .5 .2 .8", [[0.25, 0.1], [0.1, 0.64]]),
    ],
    ids=["rows that do not sum to 1", "a cycle"],
)
def test_bayes_that_is_no_bayesian_network_is_the_product_of_its_factors(
    factors, weights, tmp_path
):
    network = read_string(tmp_path, "a.uai", f"BAYES 2 2 2 2 {factors}")
    assert not network.conditionals
    assert_allclose(joint_weights(network), weights)


@pytest.mark.parametrize(
    ("text", "findings"),
    [
        ("2 3 1 0 2", {"x3": "1", "x0": "2"}),
        ("1\n2 3 1 0 2", {"x3": "1", "x0": "2"}),
        ("1 4 0", {"x4": "0"}),
        ("0", {}),
        ("1\n0", {}),
        ("", {}),
    ],
)
def test_evidence(text, findings, tmp_path):
    (tmp_path / "a.evid").write_text(text)
    assert read_uai_evidence(tmp_path / "a.evid") == findings


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("2 3 1", "ends before"),
        ("1 3 1 0 2", "too many"),
        ("2 3 1 3 0", "x3 is both 1 and 0"),
        ("1 3 0.5", "whole number"),
        ("2 1 3 1 1 3 0 0", "number of cases"),
        ("1 x3 1", "not a number"),
    ],
)
def test_bad_evidence(text, cause, tmp_path):
    (tmp_path / "a.evid").write_text(text)
    with pytest.raises(CompileError, match=cause):
        read_uai_evidence(tmp_path / "a.evid")
