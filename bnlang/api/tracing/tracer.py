"""Answers a query afresh, and tells each of its questions in the terms of the method that ran."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from bnlang.api.display import format_number
from bnlang.api.explanation import explain
from bnlang.api.prepared import PreparedQuery
from bnlang.api.tracing import convergence
from bnlang.api.tracing.elimination import factors_made
from bnlang.api.tracing.independence import independence
from bnlang.api.tracing.junction_tree import junction_tree
from bnlang.api.tracing.naming import Naming, joined
from bnlang.api.tracing.particles import first_particles
from bnlang.api.tracing.polytree import has_pearl_messages, pearl
from bnlang.api.tracing.pruning import pruning
from bnlang.api.tracing.report import Section, Step, Trace, section_of
from bnlang.api.tracing.slots import Best, Slots, can_keep_all
from bnlang.compiler.queries import Ask
from bnlang.diagnostics import counted
from bnlang.engines.approximate.recording import Run, recording_samplers
from bnlang.engines.decision import Decision, Part, Planner, decide
from bnlang.engines.jeffrey import JeffreyJob
from bnlang.engines.job import Observed
from bnlang.engines.problem import reduce_network
from bnlang.engines.request import Ranking
from bnlang.engines.responder import Answer, Number, Responder, Truth
from bnlang.network import Network
from bnlang.network.questions import BestStates, Independence
from bnlang.planner.options import Options

_MOST_QUESTIONS, _MOST_RUNS = 8, 3  # of one formula, and of one question
_MOST_BYTES_KEPT = 1_000_000_000

_ZEROS_ALONE = "The zeros in the tables show that this has weight 0, so nothing is summed."
_RATIO = "The answer is the weight of the event with the evidence, over that of the evidence alone."
_STEPS = "A gate, sum or condition on many variables is worked out in steps, a few at a time."
_FRONTIER = (
    "The tables of max-product would not fit. One pass with sums carries along the choices of "
    "states that no other choice beats everywhere, which is exact."
)
_BEAM = (
    "A beam search fixes one variable after another, and keeps the choices with the highest "
    "mini-bucket bounds. The best that it ends with are then weighed against the evidence."
)
_MIXTURE = "jeffrey is estimated by one run for each state of its variable, mixed in its shares."


class _Asked(NamedTuple):
    ask: Ask
    answer: Answer
    runs: list[Run]


class _Watched(PreparedQuery):
    """Starts with nothing compiled or remembered, so that its plans are the ones that run."""

    def __init__(self, prepared: PreparedQuery) -> None:
        super().__init__(prepared.query, prepared.network, prepared.options, Planner())
        self.asked: list[_Asked] = []

    def _answer(self, ask: Ask, observed: Observed) -> Answer:
        with recording_samplers() as recording:
            answer = super()._answer(ask, observed)
        self.asked.append(_Asked(ask, answer, list(recording.values())))
        return answer


def trace(prepared: PreparedQuery, observed: Observed) -> Trace:
    watched, variables = _Watched(prepared), prepared.network.variables
    answer = watched.answer(
        {variables[v].name: variables[v].states[s] for v, s in observed.items()}
    )
    watched.asks = [asked.ask for asked in watched.asked]  # `if` and `and` may have skipped some
    is_formula = not isinstance(prepared.query.formula, Ask)
    sections: list[Section] = []
    for asked in watched.asked[:_MOST_QUESTIONS]:
        told = _question(asked, watched.responders[id(asked.ask)], observed, prepared.network)
        sections += _under(_text(asked.ask), told) if is_formula else told
    if is_formula and watched.asked:
        notes = [f"The first {_MOST_QUESTIONS} are traced above."] * (
            len(watched.asked) > _MOST_QUESTIONS
        )
        sections.append(section_of("The questions in the formula", notes, watched.asked, _value))
    return Trace(explain(watched, observed), tuple(sections), answer)


def _text(ask: Ask) -> str:
    return " ".join(ask.span.text.split()) if ask.span else "the question"


def _under(heading: str, sections: Iterator[Section]) -> Iterator[Section]:
    return (section._replace(title=f"{heading}: {section.title}") for section in sections)


def _value(asked: _Asked) -> Step:
    answer = asked.answer
    assert isinstance(answer, Number | Truth)
    value = (
        str(answer.value).lower()
        if isinstance(answer, Truth)
        else format_number(answer.quantity.value)
    )
    how = answer.how.method + ", an estimate" * (not answer.how.exact)
    return Step(
        "question",
        _text(asked.ask),
        {"value": value, "method": answer.how.method},
        f"{value} (by {how})",
    )


def _question(
    asked: _Asked, responder: Responder, observed: Observed, model: Network
) -> Iterator[Section]:
    if isinstance(responder.question, Independence):
        yield independence(responder.question, observed)
    elif not (decisions := responder.decisions(observed)):
        yield Section("Pruning", [_ZEROS_ALONE])
    elif not asked.answer.how.exact:
        yield from _estimate(asked, decisions[-1], responder, model)
    elif len(decisions) == 1:
        yield from _exact(_as_run(decisions[0], responder, observed), model, _best(asked))
    else:
        for heading, decision in zip(("With the event", "The evidence alone"), decisions):
            yield from _under(heading, _exact(_as_run(decision, responder, observed), model))
        yield Section("Ratio", [_RATIO])


def _best(asked: _Asked) -> Best | None:
    question, answer = asked.ask.question, asked.answer
    if not isinstance(question, BestStates) or not isinstance(answer, Ranking):
        return None
    states, log_p = answer.rows[0]
    return Best(dict(zip(question.variables, map(int, states))), log_p)


def _as_run(decision: Decision, responder: Responder, observed: Observed) -> Decision:
    """A plan holds a finding of ones for Jeffrey's rule, and the run a likelihood in its place."""
    if not responder.question.jeffrey or not decision.is_exact:
        return decision
    job = responder.job
    assert isinstance(job, JeffreyJob)
    likelihood = job.as_likelihood(observed).request.findings[
        len(job.under(observed).findings) - 1 :
    ]
    request = replace(decision.request, findings=decision.request.findings[:-1] + likelihood)
    return decide(request, responder.options, responder.planner)


def _exact(decision: Decision, model: Network, best: Best | None = None) -> Iterator[Section]:
    parts = decision.parts
    if not decision.is_exact:
        yield pruning(Naming(parts[0].request, parts[0].problem), model, is_exact=True)
        yield from [Section("Frontier", [_FRONTIER])] * bool(decision.request.maximised)
        return
    if len(parts) > 1:
        shown = min(len(parts), _MOST_RUNS)
        yield Section("Groups", [f"The marginals come in {len(parts):,} runs. Here are {shown}."])
    for number, part in enumerate(parts[:_MOST_RUNS], 1):
        told = _part(part, model, min(decision.budget.peak_bytes, _MOST_BYTES_KEPT), best)
        yield from _under(f"Group {number}", told) if len(parts) > 1 else told


def _part(part: Part, model: Network, most_bytes: int, best: Best | None) -> Iterator[Section]:
    naming = Naming(part.request, part.problem)
    section = pruning(naming, model, is_exact=True)
    slots = Slots(part, naming, can_keep_all(part, most_bytes), best)
    is_pearl = has_pearl_messages(slots)
    has_steps = not is_pearl and not naming.owners.keys().isdisjoint(part.problem.sizes)
    yield section._replace(notes=[*section.notes, *[_STEPS] * has_steps])
    if part.plan.sliced:
        first = joined([slots.naming.setting(variable) for variable in part.plan.sliced])
        slices = counted(part.plan.slices, "slice")
        yield Section("Slices", [f"To fit in memory, the plan runs in {slices}. Here is {first}."])
    if not slots.has_numbers:
        yield Section("Tables", ["They do not all fit in memory at once, so no entries are shown."])
    if is_pearl:
        yield from pearl(slots)
    else:
        yield from (junction_tree if part.plan.method == "junction_tree" else factors_made)(slots)


def _estimate(
    asked: _Asked, decision: Decision, responder: Responder, model: Network
) -> Iterator[Section]:
    how, request = asked.answer.how, decision.request
    naming = Naming(request, decision.widest.problem)
    yield pruning(naming, model, is_exact=False)
    if isinstance(asked.answer, Ranking):
        yield Section("Search", [_BEAM])
        return
    if responder.question.jeffrey:
        yield Section("Jeffrey's rule", [_MIXTURE])
    elif how.method in ("loopy", "search"):
        rounds = list(convergence.stopped_early(decision, responder.options, how))
        note = convergence.ITERATIONS if how.method == "loopy" else convergence.WIDTHS
        yield convergence.convergence(note, rounds, naming)
    for number, run in enumerate(asked.runs[:_MOST_RUNS], 1):
        told = _sampled(run, responder.options)
        yield from (
            _under(f"Run {number} of {len(asked.runs)}", told) if len(asked.runs) > 1 else told
        )


def _sampled(run: Run, options: Options) -> Iterator[Section]:
    request = run.request
    draws_all = options.proposal and run.sampler.method == "importance"
    drawn = request.network.visible if draws_all else ()
    problem = reduce_network(request.network, request.findings, (*request.targets, *drawn))
    naming = Naming(request, problem)
    yield first_particles(run, naming)
    yield convergence.convergence(convergence.ROUNDS, run.rounds, naming)
