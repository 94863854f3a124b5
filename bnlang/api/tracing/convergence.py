"""How an estimate settled: round by round for a sampler, and likewise for loopy and search."""

import itertools
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from bnlang.api.display import format_number
from bnlang.api.results import Heading, Number
from bnlang.api.results.base import finite, probability_row, uncertainty
from bnlang.api.tracing.naming import Naming, joined
from bnlang.api.tracing.report import Section, Step
from bnlang.diagnostics import BudgetExceeded
from bnlang.engines.decision import Decision
from bnlang.engines.request import Beliefs, How
from bnlang.network import BOOL_STATES
from bnlang.planner.options import Options

_MOST_WATCHED = 3
_RERUN_SHARE = 0.2  # of the time budget
_DETAILS = {
    "samples": ("samples", ",.0f"),
    "effective_samples": ("effective", ",.0f"),
    "r_hat": ("R-hat", ".3f"),
    "iterations": ("iterations", ","),
    "states": ("states", ","),
}

ROUNDS = "The estimate as the samples came in. ± is one standard error."
ITERATIONS = "The beliefs after each number of iterations. One iteration updates every message."
WIDTHS = "The same search with a beam of each width. The truth lies between the bounds."


def convergence(note: str, rounds: Sequence[Beliefs], naming: Naming) -> Section:
    if not rounds:
        return Section("Convergence", ["No earlier estimate is at hand."])
    watched = dict(itertools.islice(_entries(naming, rounds[-1]), _MOST_WATCHED))
    keys = [key for key in _DETAILS if key in rounds[-1].how.details]
    grid, rows = [], []
    for beliefs in rounds:
        details: dict[str, Any] = {key: beliefs.how.details[key] for key in keys}
        texts, estimates = _estimates(beliefs, watched, naming)
        grid.append([*(format(details[key], _DETAILS[key][1]) for key in keys), *texts.values()])
        rows.append({**{key: finite(details[key]) for key in keys}, "estimates": estimates})
    grid.insert(0, [*(_DETAILS[key][0] for key in keys), *texts])
    step = Step("convergence", f"by {rounds[-1].how.method}", {"rows": rows}, grid=grid)
    return Section("Convergence", [note], [step])


def stopped_early(decision: Decision, options: Options, how: How) -> Iterator[Beliefs]:
    """Loopy and search use no random numbers, so a run with a lower limit shows them on the way."""
    from bnlang.engines.approximate.running import estimate

    is_loopy = how.method == "loopy"
    final: Any = how.details["iterations" if is_loopy else "states"]
    seconds = decision.budget.seconds * _RERUN_SHARE
    deadline = time.perf_counter() + seconds
    for power in itertools.count():
        limit = min(final, (2 if is_loopy else 4) ** power)
        limited = (
            replace(options, iterations=limit) if is_loopy else replace(options, samples=limit)
        )
        with suppress(BudgetExceeded):  # a narrow beam may hold no possible state
            yield estimate(decision, limited)
        if limit == final or time.perf_counter() > deadline:
            return


def _entries(naming: Naming, last: Beliefs) -> Iterator[tuple[str, int]]:
    """For each scope that is not settled, a state to watch and where that is in the values."""
    request, variables = naming.request, naming.network.variables
    for scope, start, stop in zip(request.wanted, request.starts, request.starts[1:]):
        if len(request.wanted) == 1 or any(len(naming.problem.domain(v)) > 1 for v in scope):
            is_bool = [variables[v].states for v in scope] == [BOOL_STATES]
            best = 1 if is_bool else int(last.values[start:stop].argmax())
            states = (
                np.unravel_index(best, [len(variables[v].states) for v in scope]) if scope else ()
            )
            settings = [
                f"{naming.name(v)} = {variables[v].states[s]}" for v, s in zip(scope, states)
            ]
            yield f"P({joined(settings)})", int(start) + best


def _estimates(
    beliefs: Beliefs, watched: dict[str, int], naming: Naming
) -> tuple[dict[str, str], dict[str, Any]]:
    """What is watched, as text and as data: the query's one number, or a few probabilities."""
    summary = naming.request.summary
    if number := summary(beliefs) if summary else beliefs.total:
        result = Number(Heading(""), beliefs.how, number, is_probability=False)
        return {"estimate": result._sheet().rows[0].number}, {"estimate": result._fields()}
    arrays = {"p": beliefs.values, **uncertainty(beliefs)}
    entries = {
        label: {kind: float(array[place]) for kind, array in arrays.items()}
        for label, place in watched.items()
    }
    texts = {label: probability_row((), entry).number for label, entry in entries.items()}
    if "stderr" in arrays and len(naming.request.wanted) > 1:
        texts["largest error"] = format_number(float(arrays["stderr"].max()), 2)
    return texts, entries
