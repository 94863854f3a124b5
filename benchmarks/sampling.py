"""The samplers: the rate of plain draws, the error after 3 s, and how often error bars hold."""

import argparse
import random
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from contenders import pyagrum_network
from harness import Failure, best_of, isolated, print_header, print_row, timed
from networks import Evidence, Tables, evidence_sets, find_networks, parser_for, tables_of

import bnlang
from bnlang.planner.options import APPROXIMATE_METHODS

SECONDS = 3
PEER_METHODS = ("LoopyBeliefPropagation", "WeightedSampling", "ImportanceSampling")
SAMPLERS = [method for method in APPROXIMATE_METHODS if method not in ("search", "loopy")]
COVERAGE_NETWORKS = ("asia", "sachs", "child", "insurance", "alarm", "win95pts", "hepar2")
Distributions = dict[str, list[float]]


def rates(arguments: argparse.Namespace) -> None:
    import pyagrum

    print_header("Rows a second", "bnlang", "pyAgrum", "Ratio")
    for name, path in find_networks(arguments, "alarm", "andes", "munin2").items():
        model = bnlang.load(path)
        count = 10**8 // len(model.variables)
        ours = count / best_of(3, partial(model.sample, count, seed=1))
        network = pyagrum_network(tables_of(model))
        generator = pyagrum.BNDatabaseGenerator(network)
        theirs = count // 100 / best_of(3, partial(generator.drawSamples, count // 100))
        print_row(name, ours, theirs, ours / theirs)


def as_lists(result: bnlang.Marginals) -> Distributions:
    return {name: list(distribution.values()) for name, distribution in result.items()}


def mean_hellinger(found: Distributions, exact: Distributions, evidence: Evidence) -> float:
    """Over the variables that are not observed."""
    gaps = [np.sqrt(found[name]) - np.sqrt(exact[name]) for name in exact if name not in evidence]
    return float(np.mean([np.sqrt(gap @ gap / 2) for gap in gaps]))


def peer_estimate(tables: Tables, kind: str, evidence: Evidence) -> Distributions:
    import pyagrum

    network = pyagrum_network(tables)
    engine = getattr(pyagrum, kind)(network)
    engine.setEvidence(evidence)
    engine.setMaxTime(SECONDS)
    if "Sampling" in kind:
        engine.setEpsilon(1e-15)
        engine.setMinEpsilonRate(1e-15)
    engine.makeInference()
    return {name: engine.posterior(name).tolist() for name in tables}


def accuracy(arguments: argparse.Namespace) -> None:
    """The method that `auto` falls back on, with tables too small for it to be exact."""
    print_header("Network", "Method", "s", "Hellinger", "pyAgrum's best", "Ratio")
    for name, path in find_networks(
        arguments, "andes", "pigs", "munin1", "link", "diabetes"
    ).items():
        model = bnlang.load(path)
        tables, rows = tables_of(model), []
        for evidence in evidence_sets(model, 3):
            exact = as_lists(model.marginals(evidence))
            method = model.plan("marginals(*)", evidence, time=1e-6).method
            options = {"method": method, "time": SECONDS, "memory": "1MB", "tolerance": 1e-9}
            seconds, estimate = timed(model.marginals, evidence, **options)
            peers = [
                isolated(4 * SECONDS, peer_estimate, tables, k, evidence) for k in PEER_METHODS
            ]
            distance = partial(mean_hellinger, exact=exact, evidence=evidence)
            best = np.nanmin([distance(each) for each in peers if not isinstance(each, Failure)])
            rows.append((seconds, distance(as_lists(estimate)), best))
        seconds, ours, theirs = np.mean(rows, axis=0).tolist()
        print_row(name, method, seconds, ours, theirs, ours / theirs)


def coverage(arguments: argparse.Namespace) -> None:
    """Of the probabilities from 0.01 to 0.99 with an error, the share within 1.96 of them."""
    models = [bnlang.load(path) for path in find_networks(arguments, *COVERAGE_NETWORKS).values()]
    print_header("Sampler", "Runs", "Refused", "Intervals", "Covered, %")
    for method in SAMPLERS:
        hits: list[bool] = []
        runs = refused = 0
        for model in models:
            for seed, evidence in enumerate(evidence_sets(model, 30)):
                most = {"forward": 0, "rejection": 2}.get(method, len(evidence))
                given = dict(
                    random.Random(seed).sample(list(evidence.items()), min(most, len(evidence)))
                )
                runs += 1
                try:
                    estimate = model.marginals(given, method=method, samples=5000, seed=seed)
                except bnlang.Error:
                    refused += 1
                else:
                    hits += covered(estimate, model.marginals(given))
        print_row(f"`{method}`", runs, refused, len(hits), 100 * float(np.mean(hits)))


def covered(estimate: Any, exact: Any) -> list[bool]:
    errors = estimate.stderr
    return [
        abs(estimate[name][state] - p) <= 1.96 * errors[name][state]
        for name, distribution in exact.items()
        for state, p in distribution.items()
        if 0.01 <= p <= 0.99
    ]


def main() -> None:
    jobs: dict[str, Callable[[argparse.Namespace], None]] = {
        job.__name__: job for job in (rates, accuracy, coverage)
    }
    parser = parser_for(__doc__)
    parser.add_argument("--jobs", nargs="+", choices=jobs, default=jobs)
    arguments = parser.parse_args()
    for job in arguments.jobs:
        jobs[job](arguments)


if __name__ == "__main__":
    main()
