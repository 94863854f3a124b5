"""Repeated queries about one variable, and repeated `mpe`, beside pyAgrum's LazyPropagation.

Also the size of each network's junction tree, with no evidence.
"""

import math
import random
from functools import partial
from typing import Any

import numpy as np
from contenders import pyagrum_network
from harness import Failure, isolated, print_header, print_ratios, print_row, seconds_per_call
from networks import (
    Evidence,
    Tables,
    evidence_sets,
    find_networks,
    leaves_of,
    parser_for,
    tables_of,
)

import bnlang

SECONDS = 0.5


def ours(model: bnlang.Model, text: str, cases: list[Evidence]) -> tuple[float, Any]:
    ask = partial(model.query, text)
    first, *_ = map(ask, cases)
    return seconds_per_call(ask, cases, SECONDS), first


def their_posterior(tables: Tables, target: str, cases: list[Evidence]) -> tuple[float, Any]:
    import pyagrum

    network = pyagrum_network(tables)
    engine = pyagrum.LazyPropagation(network)
    engine.addTarget(target)

    def ask(evidence: Evidence) -> Any:
        engine.setEvidence(evidence)
        return engine.posterior(target)

    return seconds_per_call(ask, cases, SECONDS), ask(cases[0]).toarray()


def their_mpe(tables: Tables, cases: list[Evidence]) -> tuple[float, float]:
    import pyagrum

    network = pyagrum_network(tables)
    engine = pyagrum.LazyPropagation(network)

    def ask(evidence: Evidence) -> Any:
        engine.setEvidence(evidence)
        return engine.mpe()

    seconds = seconds_per_call(ask, cases, SECONDS)
    return seconds, network.log2JointProbability(ask(cases[0])) * math.log(2)


def log_joint(tables: Tables, states: dict[str, str]) -> float:
    def entry(name: str) -> float:
        family = (*tables[name]["parents"], name)
        return tables[name]["table"][tuple(tables[v]["states"].index(states[v]) for v in family)]

    return math.fsum(math.log(entry(name)) for name in tables)


def main() -> None:
    titles = ("One variable, ms", "pyAgrum", "`mpe`, ms", "pyAgrum", "`mpe` / all marginals")
    print_header("Network", "Tree entries", *titles)
    ratios: dict[str, list[tuple[float, str]]] = {"one variable": [], "mpe": []}
    for name, path in find_networks(parser_for(__doc__).parse_args()).items():
        model = bnlang.load(path)
        tables, cases = tables_of(model), evidence_sets(model, 20)
        target = random.Random(0).choice(sorted(tables.keys() - leaves_of(model)))
        one, posterior = ours(model, f'P("{target}")', cases)
        best, ranking = ours(model, "mpe(*)", cases)
        every, _ = ours(model, "marginals(*)", cases)
        their_one = isolated(20, their_posterior, tables, target, cases)
        their_best = isolated(20, their_mpe, tables, cases)
        if not isinstance(their_one, Failure):
            np.testing.assert_allclose(
                their_one[1], [posterior[s] for s in tables[target]["states"]], atol=1e-9
            )
            ratios["one variable"].append((their_one[0] / one, name))
        if not isinstance(their_best, Failure):
            states = dict(zip(tables, ranking.to_dict()["rows"][0]["states"]))
            assert log_joint(tables, states) >= their_best[1] - 1e-6, name
            ratios["mpe"].append((their_best[0] / best, name))
        peer = [
            each if isinstance(each, Failure) else 1000 * each[0]
            for each in (their_one, their_best)
        ]
        entries = model.plan(method="junction_tree").table_entries
        print_row(name, entries, 1000 * one, peer[0], 1000 * best, peer[1], best / every)
    for job, found in ratios.items():
        print_ratios(f"pyAgrum / bnlang, {job}", found)


if __name__ == "__main__":
    main()
