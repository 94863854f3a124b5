import itertools
from random import Random

import numpy as np
import pytest
from hypothesis import given

import bnlang
from bnlang.planner.greedy import RULES, greedy_order, interaction_graph
from bnlang.planner.ordering import search_order
from bnlang.planner.triangulation import triangulate
from tests.networks import grid_tables, seeds


def random_scopes(seed, count):
    rng = np.random.default_rng(seed)
    scopes = [tuple(rng.permutation(count)[:2].tolist()) for _ in range(2 * count)]
    sizes = dict(enumerate(rng.integers(2, 6, count).tolist()))
    return scopes + [(variable,) for variable in sizes], sizes


def eliminated(graph, variable):
    around = graph[variable]
    return {
        v: (n | around if v in around else n) - {v, variable}
        for v, n in graph.items()
        if v != variable
    }


@given(seeds)
def test_min_fill_always_takes_a_variable_of_least_fill(seed):
    scopes, sizes = random_scopes(seed, 12)
    graph = interaction_graph(scopes)
    for variable in greedy_order(graph, sizes, frozenset(), "min_fill", None):
        fill = {
            v: sum(b not in graph[a] for a, b in itertools.combinations(around, 2))
            for v, around in graph.items()
        }
        assert fill[variable] == min(fill.values())
        graph = eliminated(graph, variable)
    assert not graph


@pytest.mark.parametrize("rule", RULES)
@given(seeds)
def test_entries_are_those_of_the_maximal_cliques(rule, seed):
    scopes, sizes = random_scopes(seed, 10)
    graph = left = interaction_graph(scopes)
    order = greedy_order(graph, sizes, frozenset({0, 1}), rule, Random(seed))
    assert set(order[-2:]) == {0, 1}
    cliques = []
    for variable in order:
        cliques.append(left[variable] | {variable})
        left = eliminated(left, variable)
    maximal = [clique for clique in cliques if not any(clique < other for other in cliques)]
    expected = sum(np.prod([sizes[v] for v in clique]) for clique in maximal)
    assert triangulate(graph, order, sizes).table_entries == expected


def test_the_search_beats_every_plain_rule_and_repeats():
    scopes, sizes = random_scopes(1, 70)
    graph = interaction_graph(scopes)
    plain = [
        triangulate(graph, greedy_order(graph, sizes, frozenset(), r, None), sizes) for r in RULES
    ]
    first, second = (search_order(scopes, sizes, frozenset(), 0.2, uses=30) for _ in range(2))
    assert first.order == second.order
    assert sorted(first.order) == sorted(sizes)
    assert first.table_entries < min(found.table_entries for found in plain)


def test_the_method_follows_what_is_left_after_pruning():
    model = bnlang.from_tables(grid_tables(4))
    assert model.plan("P(C0_3)").method == "polytree"
    assert model.plan("P(C1_1)").method == "junction_tree"
    assert model.plan("P(C1_1)", {"C0_0": "a"}).method == "polytree"
    with pytest.raises(bnlang.Error, match="has a loop"):
        model.query("P(C1_1)", method="polytree")


def test_states_that_zeros_rule_out_are_not_planned_for():
    model = bnlang.compile(
        "var A: 1..9 ~ {1: 0.5, 2: 0.5}\nvar B: 1..9 ~ A\nvar C: 1..9 ~ A\nvar D ~ B * C / 100"
    )
    assert model.plan("P(D)", method="junction_tree").table_entries == 16
