import numpy as np
import pytest
from hypothesis import given

import bnlang
from bnlang.compiler import compile_text
from bnlang.engines.exact.directed import as_bayesian_network
from tests.networks import random_evidence, seeds, sketch
from tests.oracle import joint_weights, summed_to


def check_calibrated(tree, joint):
    for names in (*tree.cliques, *tree.sepsets):
        expected = summed_to(joint / joint.sum(), [int(name[1:]) for name in names])
        assert tree.belief(names).array == pytest.approx(expected, abs=1e-12)


@given(seeds)
def test_families_and_running_intersection(seed):
    model = sketch(np.random.default_rng(seed), count=9).model()
    tree = model.clique_tree()
    assert len(tree.edges) == len(tree.cliques) - 1
    for name, variable in model.variables.items():
        assert any({name, *variable.parents} <= set(clique) for clique in tree.cliques)
        # In a tree, k cliques are connected exactly if k - 1 edges join them.
        holders = sum(name in clique for clique in tree.cliques)
        assert sum(name in sepset for sepset in tree.sepsets) == holders - 1


@given(seeds)
def test_belief_update_agrees_with_sum_product(seed):
    rng = np.random.default_rng(seed)
    drawn = sketch(rng, has_factors=rng.random() < 0.3)
    model, joint = drawn.model(), drawn.joint()
    if not joint.any():
        return
    tree = model.clique_tree()
    for name, state in random_evidence(rng, drawn, 0.6)[0].items():
        variable = int(name[1:])
        after = joint * drawn.along(variable, np.arange(drawn.sizes[variable]) == int(state[1:]))
        if after.any():
            tree.observe({name: state})
            joint = after
        else:
            with pytest.raises(bnlang.ImpossibleEvidence):
                tree.observe({name: state})
        check_calibrated(tree, joint)
    for name in tree.evidence:
        tree.retract(name)
        for other, expected in model.marginals(tree.evidence).items():
            assert dict(tree.marginal(other)) == pytest.approx(expected, abs=1e-12)
    check_calibrated(tree, drawn.joint())


def test_a_finding_can_be_replaced_but_not_retracted_twice():
    tree = bnlang.compile("var A ~ 0.5\nvar B = A").clique_tree({"B": True})
    tree.observe({"B": False})
    assert tree.marginal("A")[False] == 1
    tree.retract("B")
    with pytest.raises(bnlang.Error, match="B is not observed"):
        tree.retract("B")


@given(seeds)
def test_a_markov_network_becomes_the_same_bayesian_network(seed):
    drawn = sketch(np.random.default_rng(seed), has_factors=True)
    if (joint := drawn.joint()).any():
        directed = as_bayesian_network(compile_text(drawn.text()).network)
        assert not directed.potentials
        assert joint_weights(directed) == pytest.approx(joint / joint.sum(), abs=1e-12)
