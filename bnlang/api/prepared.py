"""A compiled query with its options: turns evidence into a result, and keeps what that reuses."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from decimal import Decimal
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bnlang.api import results
from bnlang.api.display import format_number
from bnlang.api.formulas import Evaluation, Value, deciding_parts
from bnlang.api.results import Heading, Result
from bnlang.api.results.marginals import Places, places_of
from bnlang.api.results.scalars import quantity_text
from bnlang.compiler.queries import Ask, Constant, Formula, Operation, Query
from bnlang.diagnostics import Diagnostic, Error
from bnlang.engines.decision import Planner
from bnlang.engines.job import Observed
from bnlang.engines.request import Beliefs, How, Ranking
from bnlang.engines.responder import Answer, Number, Responder, Truth
from bnlang.network import Network, Variable
from bnlang.network import questions as q
from bnlang.network.matching import observations
from bnlang.planner.options import Options

if TYPE_CHECKING:
    from bnlang.engines.exact.circuit import Circuit

Evidence = Mapping[str, Any]


class PreparedQuery:
    def __init__(self, query: Query, network: Network, options: Options, planner: Planner) -> None:
        self.query, self.network = query, network
        self.options = query.options.over(options)
        self.heading = Heading(query.text, query.name)
        self.asks = _asks_in(query.formula)
        shared = replace(self.options, questions=len(self.asks))
        self.responders = {
            id(ask): Responder(ask.question, network, shared, planner) for ask in self.asks
        }
        self.is_table = isinstance(query.formula, Ask) and isinstance(
            query.formula.question, q.Marginals | q.Joint | q.BestStates
        )
        self._circuit: Circuit | None = None
        # The way that evidence takes: `answer` at first, and a shortcut once there is a circuit.
        self.run: Callable[[Evidence], Result] = self.answer

    def answer(self, evidence: Evidence) -> Result:
        observed = observations(self.network, evidence)
        if not self.is_table:
            return self._evaluated(observed)
        [ask] = self.asks
        answer = self._answer(ask, observed)
        circuit = self.responders[id(ask)].job.reuse.circuit
        if circuit is not self._circuit and circuit is not None:
            self._circuit, self.run = circuit, self._shortcut(circuit)
        if isinstance(answer, Ranking):
            return results.BestStates(self.heading, self._variables, answer)
        assert isinstance(answer, Beliefs)
        if isinstance(ask.question, q.Joint):
            return results.Table(self.heading, self._variables, answer)
        return results.Marginals(self.heading, answer.how, self._places, answer.values, answer)

    def _shortcut(self, circuit: "Circuit") -> Callable[[Evidence], Result]:
        """From names to a result in one lookup for each finding. All else goes the long way."""
        row_of = _finding_rows(self.network, circuit).__getitem__
        heading, how, variables, places = self.heading, circuit.how, self._variables, self._places
        kind, fewest, run = type(self.asks[0].question), len(circuit.always), circuit.run
        as_array, integers = np.fromiter, np.dtype(np.int64)
        is_best, is_joint, marginals = kind is q.BestStates, kind is q.Joint, results.Marginals

        def shortcut(evidence: Evidence) -> Result:
            try:
                findings = as_array(map(row_of, evidence.items()), integers, count := len(evidence))
            except (KeyError, TypeError, AttributeError):
                return self.answer(evidence)
            if count < fewest:
                return self.answer(evidence)
            if is_best:
                ranking = circuit.best(findings)
                return (
                    results.BestStates(heading, variables, ranking)
                    if ranking
                    else self.answer(evidence)
                )
            values, total = run(findings)
            if not total > 0:
                return self.answer(evidence)
            if is_joint:
                return results.Table(heading, variables, Beliefs(how, values))
            return marginals(heading, how, places, values, None)

        return shortcut

    @cached_property
    def _variables(self) -> list[Variable]:
        question = self.asks[0].question
        assert isinstance(question, q.Marginals | q.Joint | q.BestStates)
        return [question.network.variables[variable] for variable in question.variables]

    @cached_property
    def _places(self) -> Places:
        return places_of(self._variables)

    def _answer(self, ask: Ask, observed: Observed) -> Answer:
        try:
            return self.responders[id(ask)].answer(observed)
        except Error as error:
            raise error.at(ask.span or self.query.span) from None

    def _evaluated(self, observed: Observed) -> Result:
        hows: list[How] = []

        def value_of(ask: Ask) -> Value:
            answer = self._answer(ask, observed)
            assert isinstance(answer, Number | Truth)
            hows.append(answer.how)
            return answer[1]

        formula, evaluation = self.query.formula, Evaluation(value_of)
        value = evaluation.of(formula)
        how = _weakest(hows)
        if isinstance(value, bool):
            has_failed = self.query.is_assert and not value
            failure = self._failure(evaluation.values, how) if has_failed else None
            return results.Truth(self.heading, how, value, self.query.is_assert, failure)
        is_probability = isinstance(formula, Ask) and isinstance(formula.question, q.Probability)
        return results.Number(self.heading, how, value, is_probability)

    def _failure(self, values: Mapping[int, Value], how: How) -> Diagnostic:
        notes = []
        for part in deciding_parts(self.query.formula, values):
            value = values[id(part)]
            if isinstance(value, bool):
                shown = str(value).lower()
            elif value.replicates or value.bounds:
                shown = quantity_text(value)
            else:
                shown = format_number(value.value, 12)
            text = " ".join(part.span.text.split()) if part.span else shown
            is_literal = isinstance(part, Constant) and _is_number(text)
            notes.append(f"the other side is {text}" if is_literal else f"{text} is {shown}")
        notes += [f"this rests on an estimate by {how.method}"] * (not how.exact)
        return Diagnostic("this assert is false", self.query.span, notes=tuple(notes))


def _is_number(text: str) -> bool:
    try:
        return Decimal(text).is_finite()
    except ArithmeticError:
        return False


def _asks_in(formula: Formula) -> list[Ask]:
    asks, pending = [], [formula]
    while pending:
        part = pending.pop()
        if isinstance(part, Ask):
            asks.append(part)
        elif isinstance(part, Operation):
            pending += reversed(part.operands)
    return asks


def _weakest(hows: list[How]) -> How:
    """A formula is only as good as its roughest part; of exact ones, name the most general."""

    def roughness(how: How) -> tuple[object, ...]:
        effective = how.details.get("effective_samples", 0)
        assert isinstance(effective, int | float)
        return not how.exact, how.method != "d_separation", how.method != "polytree", -effective

    return max(hows, key=roughness, default=How("arithmetic"))


def _finding_rows(network: Network, circuit: "Circuit") -> dict[tuple[str, object], int]:
    """The circuit's input for each (name, state) that needs no matching."""
    rows: dict[tuple[str, object], int] = {}
    for place in circuit.observable:
        variable = network.variables[place]
        for row, state in enumerate(variable.states, circuit.first_row[place,]):
            rows[variable.name, state] = row
            if variable.is_bool:
                rows[variable.name, state == "true"] = row
    return rows
