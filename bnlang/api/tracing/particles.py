"""The first particles of a sampler's run, drawn again from the same random numbers."""

import copy
from collections.abc import Mapping, Sequence
from decimal import Decimal
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from bnlang.api.display import format_number
from bnlang.api.tracing.naming import Naming
from bnlang.api.tracing.report import Section, Step
from bnlang.api.tracing.slots import as_data
from bnlang.diagnostics import counted
from bnlang.engines.approximate.recording import Run
from bnlang.engines.wide import ARITHMETIC
from bnlang.network import Array

_MOST_PARTICLES = 10
_MOST_COLUMNS = 8

_CHAIN = "These are the first states that the first chain keeps after its burn-in. All weigh alike."
_SCALE = "Evidence that cannot change the answer, such as an observed root, may be left out of it."
_MEANINGS = {
    "forward": "Each variable is drawn from its own table, parents first.",
    "rejection": "Each variable is drawn from its own table. A particle of weight 0 is rejected.",
    "likelihood_weighting": (
        "Each unobserved variable is drawn from its own table. "
        f"A particle's weight is the probability of the evidence given its draws. {_SCALE}"
    ),
    "importance": (
        "A particle's weight is its joint probability with the evidence, over its chance of being "
        "drawn. Where weights grow uneven on the way, heavy particles replace light ones and "
        f"share their mean weight. {_SCALE}"
    ),
    "gibbs": _CHAIN,
    "collapsed_weighting": "Only these variables are drawn. The others are summed out exactly.",
    "collapsed_gibbs": f"Only these variables are drawn; the others are summed out. {_CHAIN}",
}


class _Particles(NamedTuple):
    states: Mapping[int, Sequence[int]]  # of each variable that is drawn
    log_weights: Array


def first_particles(run: Run, naming: Naming) -> Section:
    method, network = run.sampler.method, naming.network
    drawn = _collapsed(run) if method.startswith("collapsed") else _whole(run, naming)
    variables = naming.visible(v for v in drawn.states if v < len(network.variables))
    asked = {*run.request.targets, *(finding.variable for finding in run.request.findings)}
    shown = sorted(sorted(variables, key=lambda v: v not in asked)[:_MOST_COLUMNS])
    weights = [ARITHMETIC.exp(Decimal(log)) for log in drawn.log_weights[:_MOST_PARTICLES].tolist()]

    def states(scope: Sequence[int], particle: int) -> list[str]:
        return [network.variables[v].states[drawn.states[v][particle]] for v in scope]

    grid = [("#", *naming.names(shown), "weight")]
    grid += [(str(n + 1), *states(shown, n), format_number(w)) for n, w in enumerate(weights)]
    rows = [{"states": states(variables, n), **as_data(w)} for n, w in enumerate(weights)]
    text = counted(len(weights), "particle")
    if len(shown) < len(variables):
        text += f", showing {len(shown)} of {len(variables):,} variables"
    step = Step("particles", text, {"variables": naming.names(variables), "rows": rows}, grid=grid)
    return Section("First particles", [_MEANINGS[method]], [step])


def _whole(run: Run, naming: Naming) -> _Particles:
    """A copy of the sampler shows its particles where the real one counts them."""
    twin, seen = copy.copy(run.sampler), []

    def count(states: Any, weights: Array) -> Array:
        seen.append((states.copy(), weights))
        return np.zeros(0)

    twin.counter = SimpleNamespace(count=count)
    drawer = twin.tail if twin.chains else twin.drawer
    tally, _ = twin(run.first_unit._replace(count=min(run.first_unit.count, drawer.block)))
    [(places, weights)], rows = seen, drawer.rows
    states = {variable: places[row].tolist() for variable, row in rows.items()}
    if twin.method not in ("forward", "rejection"):  # the others draw among the states left
        states = {v: [naming.problem.domain(v)[p] for p in own] for v, own in states.items()}
    with np.errstate(divide="ignore"):
        return _Particles(states, np.log(weights) + tally.log_scale)


def _collapsed(run: Run) -> _Particles:
    twin, seen = copy.copy(run.sampler), []

    def tally(cases: Any, log_chances: Array | None) -> Any:
        _, log_totals = twin.batch.run(cases)
        logs = np.zeros(len(log_totals)) if log_chances is None else log_totals - log_chances
        seen.append(_Particles(dict(zip(twin.cutset, cases.tolist())), logs))
        return run.sampler._tally(cases, log_chances)

    twin._tally = tally
    twin(run.first_unit)
    return seen[0]
