"""Lowers evidence and events to findings, and interventions to a changed network."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from bnlang.compiler.binding.distributions import DistributionBinder
from bnlang.compiler.binding.expressions import Beside
from bnlang.compiler.binding.functions import EVIDENCE_FORMS, refuse_evidence
from bnlang.compiler.binding.inclusions import Inclusions
from bnlang.compiler.binding.report import raise_together
from bnlang.compiler.binding.symbols import Context, EvidenceSymbol, Names, VariableSymbol
from bnlang.compiler.tables.distributions import Target, weights_of
from bnlang.compiler.tables.maker import Inputs, TableMaker
from bnlang.compiler.values.evaluation import truths_of
from bnlang.compiler.values.grid import EVERYWHERE, BadCell, Grid
from bnlang.compiler.values.terms import Term, describe, renumbered, shape_of
from bnlang.compiler.values.types import BOOL
from bnlang.compiler.variables.ordering import cycle_text, parents_first
from bnlang.diagnostics import CompileError, Error, Span
from bnlang.network import BOOL_STATES, Array, Network, NetworkBuilder
from bnlang.network.questions import Finding
from bnlang.syntax import tree


class Setting:
    """The network and the findings of one question, in the making."""

    def __init__(self, names: Names, network: Network, known: dict[object, list[Finding]]) -> None:
        """`known` keeps the findings of named evidence from one question to the next."""
        self.names = names
        self.findings: list[Finding] = []
        self.jeffrey: Finding | None = None
        self.maker = TableMaker(names.watch)
        self._base = network
        self._known = known
        self._builder: NetworkBuilder | None = None
        self._intervened: set[int] = set()
        self._policy: Span | None = None  # of a `do` that gives its variable parents
        self._inclusions = Inclusions()
        self._weights: dict[tuple[object, ...], Array] = {}

    @property
    def builder(self) -> NetworkBuilder:
        self._builder = self._builder or NetworkBuilder(self._base)
        return self._builder

    def network(self) -> Network:
        network = self._builder.build() if self._builder else self._base
        if self._policy:
            _refuse_cycles(network, self._policy)
        return network

    def observe(self, expressions: Iterable[tree.Expression], context: Context) -> None:
        """Add items of evidence. The errors of all of them are raised together."""
        errors = []
        for expression in expressions:
            try:
                for item in DistributionBinder(self.names).items((expression,), context):
                    self._observe(*item)
            except Error as error:
                errors.append(error)
        raise_together(errors)

    def observe_named(self, evidence: EvidenceSymbol, span: Span) -> None:
        if (known := self._known.get(evidence)) is not None:
            with self._inclusions.including(evidence, span, parts=len(known)):
                self.findings += known
            return
        start = len(self.findings)
        items = [item for item in evidence.statement.items if not isinstance(item, tree.Broken)]
        with self._inclusions.including(evidence, span):
            self.observe(items, evidence.context)
        if not self._builder and not self.jeffrey:
            self._known[evidence] = self.findings[start:]

    def conditions(self, expression: tree.Expression, context: Context) -> list[Finding]:
        """A condition as findings that must all hold, each on as few variables as can be."""
        binder = DistributionBinder(self.names)
        term = binder.bind(expression, context)
        variables = list(binder.inputs)
        try:
            return [self._finding(part, variables) for part in _conjuncts(term)]
        except BadCell:  # in `N > 0 and 1 / N > 0.3` one part guards the other
            return [self._finding(term, variables)]

    def _finding(self, term: Term, variables: list[VariableSymbol]) -> Finding:
        slots: dict[int, int] = {}
        term = renumbered(term, slots)
        own = [variables[slot] for slot in slots]
        inputs = Inputs.of(own)
        if len(own) == 1:
            key = (shape_of(term), own[0].type)
            if key not in self._weights:
                holds = truths_of(inputs.grid((0,)), term)
                self._weights[key] = _read_only(holds * np.ones(inputs.types[0].size))
            return Finding(describe(term, inputs.names), own[0].position, self._weights[key])
        target = Target("this condition", BOOL, is_equation=True)
        lowered = self.maker.conditional(Term("and", (term,), term.span), inputs, target)
        scope = lowered.placed(self.builder, [symbol.position for symbol in own])
        helper = self.builder.add_helper(BOOL_STATES)
        self.builder.set_table(helper, scope, lowered.table)
        text = describe(term, inputs.names) if own else " ".join(term.span.text.split())
        return Finding(text, helper, _read_only(np.array([0.0, 1.0])))

    def _observe(self, expression: tree.Expression, context: Context) -> None:
        node = tree.ungrouped(expression)
        if isinstance(node, tree.Call) and node.function.text in EVIDENCE_FORMS:
            refuse_evidence(node)
            if node.function.text != "do":
                self._weigh(node, context)
                return
            if not node.arguments:
                raise CompileError("do needs something to do", node.span, "write do(X = state)")
            for item in DistributionBinder(self.names).items(node.arguments, context):
                self._intervene(*item)
        elif isinstance(
            held := DistributionBinder(self.names).follow(node, context), EvidenceSymbol
        ):
            self.observe_named(held, node.span)
        else:
            self.findings += self.conditions(node, context)

    def _weigh(self, call: tree.Call, context: Context) -> None:
        form, binder = call.function.text, DistributionBinder(self.names)
        if len(call.arguments) != 2:
            hint = f"write {form}(Test, {{pos: 0.8, neg: 0.2}})"
            raise CompileError(
                f"{form} takes a variable and a number for each state", call.span, hint
            )
        variable = binder.variable(call.arguments[0], context)
        (of,) = Inputs.of([variable]).types
        own, numbers = Beside(variable.name, of), call.arguments[1]
        if form == "likelihood":
            term = binder.likelihood(numbers, context, own)
        else:
            term = binder.distribution(numbers, context, own)
        if binder.inputs:
            raise CompileError(f"the numbers of {form} cannot depend on a variable", numbers.span)
        text = f"{form}({variable.name}, {' '.join(numbers.span.text.split())})"
        if form == "likelihood":
            weights = [weights_of(Grid((), (), ()), each, EVERYWHERE) for each in term.operands]
            self.findings.append(Finding(text, variable.position, _read_only(np.array(weights))))
        elif self.jeffrey:
            hint = "for independent readings, write likelihood(...)"
            raise CompileError("a query can have only one jeffrey(...)", call.span, hint)
        else:
            lowered = self.maker.conditional(term, Inputs((), ()), Target(variable.name, of))
            self.jeffrey = Finding(text, variable.position, _read_only(lowered.table))

    def _intervene(self, action: tree.Expression, context: Context) -> None:
        if self._base.potentials:
            hint = "a factor has no direction, so there is no cause to cut off"
            raise CompileError("do(...) has no meaning in a model with factors", action.span, hint)
        binder, action = DistributionBinder(self.names), tree.ungrouped(action)
        subject, value = _assignment(action)
        variable = binder.variable(subject, context)
        (of,) = Inputs.of([variable]).types
        is_draw = isinstance(action, tree.Redraw)
        if isinstance(value, tree.Truth) and not of.is_bool and value.span == action.span:
            hint = f"say which state, as in do({variable.name} = {of.states[0]})"
            raise CompileError(f"{variable.name} is not true or false", action.span, hint)
        read = binder.distribution if is_draw else binder.bind
        term = read(value, context, Beside(variable.name, of))
        target = Target(variable.name, of, is_equation=not is_draw)
        self._replace_table(variable, list(binder.inputs), term, target)

    def _replace_table(
        self, variable: VariableSymbol, parents: list[VariableSymbol], term: Term, target: Target
    ) -> None:
        builder, position = self.builder, variable.position
        if position in self._intervened:
            raise CompileError(f"{variable.name} is set by do(...) twice", term.span)
        self._intervened.add(position)
        lowered = self.maker.conditional(term, Inputs.of(parents), target)
        scope = lowered.placed(builder, [parent.position for parent in parents])
        builder.set_table(position, scope, lowered.table)
        names = tuple(parent.name for parent in parents)
        builder.variables[position] = replace(builder.variables[position], parents=names)
        if parents:
            self._policy = term.span


def _refuse_cycles(network: Network, span: Span) -> None:
    _, cycles = parents_first([network.parents(v) for v in range(len(network.variables))])
    if cycles:
        names = [name for v in cycles[0] if (name := network.variables[v].name)]
        raise CompileError(f"this do(...) makes a cycle: {cycle_text(names)}", span)


def _assignment(action: tree.Expression) -> tuple[tree.Expression, tree.Expression]:
    """The variable that an argument of `do` sets, and what it is set to."""
    match action:
        case tree.Redraw():
            return action.target, action.distribution
        case tree.Binary(operator="="):
            return action.left, action.right
        case tree.Unary(operator="not"):
            return action.operand, tree.Truth(action.span, False)
        case tree.Name() | tree.Path():
            return action, tree.Truth(action.span, True)
    hint = "write do(X = state), or do(X ~ distribution)"
    raise CompileError("do sets a variable, and takes no other condition", action.span, hint)


def _conjuncts(term: Term) -> Iterator[Term]:
    pending = [(term, False)]
    while pending:
        term, is_negated = pending.pop()
        if term.operator == "not":
            pending.append((term.operands[0], not is_negated))
        elif term.operator == ("or" if is_negated else "and"):
            pending += [(operand, is_negated) for operand in reversed(term.operands)]
        else:
            yield Term("not", (term,), term.span) if is_negated else term


def _read_only(weights: Array) -> Array:
    weights.flags.writeable = False
    return weights
