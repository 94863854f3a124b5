"""Finds what a reference such as `Unit[i].flow` or `rate[pump]` stands for."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, TypeAlias

from bnlang.compiler.binding.symbols import (
    AlreadyReported,
    Binding,
    Context,
    Deferred,
    Names,
    Symbol,
    UnknownName,
    VariableSymbol,
    role_of,
)
from bnlang.compiler.limits import MAX_EXPANSIONS, MAX_REPEATS, TooManyRepeats, too_many_parts
from bnlang.compiler.values.types import Atom, number_text
from bnlang.diagnostics import CompileError, Span, suggest
from bnlang.syntax import tree

Step: TypeAlias = str | tuple[str, ...]  # a name after a dot, or the keys of an index


class Missing(NamedTuple):
    """A name that is not declared. A plain one may still be a state."""

    name: str
    span: Span
    context: Context
    is_plain: bool


Meaning: TypeAlias = Symbol | Binding | Missing


class Resolver(ABC):
    def __init__(self, names: Names) -> None:
        self.names = names
        # Whether anything resolved so far could differ between passes of a loop, or instances.
        self.is_specific = False
        self._expanding: list[Deferred] = []
        self._expansions = 0

    @abstractmethod
    def constant(self, expression: tree.Expression, context: Context, what: str) -> Atom: ...

    @abstractmethod
    def domain(self, expression: tree.Expression, context: Context) -> Sequence[Binding]: ...

    def resolve(
        self, reference: tree.Reference, context: Context, later: tuple[Step, ...] = ()
    ) -> Meaning:
        """The meaning of the reference, with the steps `later` added to it."""
        if self.names.watch:
            self.names.watch.note_reference(reference, context)
        if isinstance(reference, tree.Name):
            head, steps = reference.text, later
        else:
            head, steps = reference.head.text, self._steps(reference, context) + later
        if head in context.bindings:
            self.is_specific = True
            return self._descend(context.bindings[head], steps, reference.span)
        space = context.space
        if space.outer and (space.outer.outer or head in space.heads or "*" in space.heads):
            self.is_specific = True
        name = _joined(head, steps) if steps else head
        if (symbol := self.names.find(name, head, space)) is not None:
            return symbol
        for count in reversed(range(len(steps))):
            holder = self.names.find(_joined(head, steps[:count]), head, space)
            if isinstance(holder, Deferred):
                return self._descend(holder, steps[count:], reference.span)
        return Missing(name, reference.span, context, is_plain=not steps)

    def follow(self, expression: tree.Expression, context: Context) -> Meaning | None:
        """The meaning of a reference, past any params and arguments that only pass a name on."""
        expression = tree.ungrouped(expression)
        if not isinstance(expression, tree.Name | tree.Path):
            return None
        meaning = self.resolve(expression, context)
        if isinstance(meaning, Deferred) and meaning.role != "type":
            with self.expanding(meaning):
                further = self.follow(meaning.expression, meaning.context)
            return meaning if further is None else further
        return meaning

    def variable(self, expression: tree.Expression, context: Context) -> VariableSymbol:
        meaning = self.follow(expression, context)
        if isinstance(meaning, VariableSymbol):
            if meaning.is_failed:
                raise AlreadyReported
            return meaning
        raise self.misuse(meaning, expression, "variable")

    def misuse(self, meaning: Meaning | None, expression: tree.Node, kind: str) -> CompileError:
        """The error for an expression that is not the `kind` of thing needed."""
        if isinstance(meaning, Missing):
            return self.unknown(meaning, kind)
        if meaning is None:
            return CompileError(f"a {kind} is needed here", expression.span)
        message = f"{expression.span.text} is a {role_of(meaning)}, but a {kind} is needed here"
        return CompileError(message.replace("a import", "an import"), expression.span)

    def unknown(self, missing: Missing, kind: str = "name") -> CompileError:
        if self.is_lost(missing):
            return AlreadyReported()
        return UnknownName(missing.name, missing.span, missing.context, kind)

    def is_lost(self, missing: Missing) -> bool:
        parts = missing.name.replace("[", ".").split(".")
        return not self.names.lost.isdisjoint(["*", missing.name, *parts])

    def full_name(self, reference: tree.Reference, context: Context) -> str:
        """The name that a declaration gives."""
        if isinstance(reference, tree.Name):
            return context.space.prefix + reference.text
        return context.space.prefix + _joined(reference.head.text, self._steps(reference, context))

    def key(self, expression: tree.Expression, context: Context) -> str:
        """An expression as an index: a name that is no binding and no param is plain text."""
        if (whole := self.small_integer(expression, context)) is not None:
            return str(whole)
        expression = tree.ungrouped(expression)
        if isinstance(expression, tree.Name | tree.Path):
            meaning = self.resolve(expression, context)
            if isinstance(meaning, Deferred) and meaning.role != "type":
                with self.expanding(meaning):
                    return self.key(meaning.expression, meaning.context)
            if isinstance(meaning, Missing) and self.names.lost & {meaning.name}:
                raise AlreadyReported
            if isinstance(expression, tree.Name) and not isinstance(meaning, int | Atom):
                return expression.text
        atom = self.constant(expression, context, "an index")
        return number_text(atom.number or 0) if atom.is_number and not atom.type else atom.text

    def small_integer(self, expression: tree.Expression, context: Context) -> int | None:
        """A short cut for `t`, `3` and `t - 1`, which long loops evaluate in every pass."""
        if type(expression) is tree.Name:
            value = context.bindings.get(expression.text)
            if type(value) is int:
                self.is_specific = True
                return value
        elif type(expression) is tree.Number:
            if len(expression.text) < 10 and expression.text.isdigit():
                return int(expression.text)
        elif type(expression) is tree.Chain and expression.operators in (("+",), ("-",)):
            left = self.small_integer(expression.operands[0], context)
            right = self.small_integer(expression.operands[1], context)
            if left is not None and right is not None:
                return left + right if expression.operators[0] == "+" else left - right
        return None

    def items(
        self, expressions: Iterable[tree.Expression], context: Context
    ) -> Iterator[tuple[tree.Expression, Context]]:
        """The expressions, with each generator replaced by its passes."""
        for expression in expressions:
            if isinstance(expression, tree.Generator):
                for inner in self.passes(expression.clauses, context):
                    yield expression.item, inner
            else:
                yield expression, context

    def passes(self, clauses: Sequence[tree.Clause], context: Context) -> Iterator[Context]:
        """The context of each pass through nested `for` clauses."""
        if not clauses:
            yield context
            return
        clause = clauses[0]
        values = self.domain(clause.domain, context)
        repeats = context.repeats * len(values)
        if repeats > MAX_REPEATS:
            raise TooManyRepeats(clause.span)
        space, bindings, _, depth = context
        for value in values:
            if self.names.watch:
                self.names.watch.check()
            inner = Context(space, {**bindings, clause.name.text: value}, repeats, depth + 1)
            if len(clauses) == 1:
                yield inner
            else:
                yield from self.passes(clauses[1:], inner)

    def entries(self, holder: Deferred) -> dict[str, Deferred]:
        """The entries of a param or argument that is a map."""
        if holder.entries is None:
            literal = tree.ungrouped(holder.expression)
            assert isinstance(literal, tree.MapLiteral)
            entries: dict[str, Deferred] = {}
            for entry in literal.entries:
                for inner in self.passes(entry.clauses, holder.context):
                    key = self._map_key(entry.key, inner)
                    if key in entries:
                        raise CompileError(f"the key {key} is given twice", entry.key.span)
                    name = f"{holder.name}[{key}]"
                    entries[key] = Deferred(holder.role, name, entry.value, inner)
            holder.entries = entries
        return holder.entries

    @contextmanager
    def expanding(self, deferred: Deferred) -> Iterator[None]:
        """Guards the reading of a param or argument against cycles and explosions."""
        if deferred in self._expanding:
            cycle = self._expanding[self._expanding.index(deferred) :]
            first = min(range(len(cycle)), key=lambda i: cycle[i].expression.span.start)
            path = " -> ".join(link.name for link in [*cycle[first:], *cycle[: first + 1]])
            message = f"{cycle[first].name} is defined in terms of itself: {path}"
            raise CompileError(message, cycle[first].expression.span)
        self._expansions = self._expansions + 1 if self._expanding else 0
        if self._expansions > MAX_EXPANSIONS:
            raise too_many_parts(self._expanding[0].expression.span)
        self._expanding.append(deferred)
        try:
            yield
        finally:
            self._expanding.pop()

    def _map_key(self, expression: tree.Expression, context: Context) -> str:
        if isinstance(expression, tree.Name):
            binding = context.bindings.get(expression.text)
            if binding is None or role_of(binding) != "loop variable":
                return expression.text
        return self.key(expression, context)

    def _steps(self, path: tree.Path, context: Context) -> tuple[Step, ...]:
        steps: list[Step] = []
        for step in path.steps:
            if isinstance(step, tree.Name):
                steps.append(step.text)
            else:
                steps.append(tuple([self.key(key, context) for key in step.keys]))
        return tuple(steps)

    def _descend(self, holder: Binding, steps: tuple[Step, ...], span: Span) -> Meaning:
        if not steps:
            return holder
        if not isinstance(holder, Deferred):
            raise CompileError("a loop variable has no parts to pick from", span)
        inner = tree.ungrouped(holder.expression)
        if isinstance(inner, tree.Name | tree.Path):
            with self.expanding(holder):
                meaning = self.resolve(inner, holder.context, steps)
            return meaning._replace(span=span) if isinstance(meaning, Missing) else meaning
        if not isinstance(inner, tree.MapLiteral) or isinstance(steps[0], str):
            hint = "only a map has entries, and they are read as in rate[pump]"
            raise CompileError(f"the {holder.role} {holder.name} has no such part", span, hint)
        (key, *others), entries = steps[0], self.entries(holder)
        if key not in entries:
            hint = suggest(key, list(entries), "keys")
            if isinstance(self.names.find(key, key, holder.context.space), VariableSymbol):
                hint = f"an index is never a variable's value: write a table with {key} as parent"
            raise CompileError(f"{holder.name} has no entry for {key}", span, hint)
        return self._descend(
            entries[key], (tuple(others), *steps[1:]) if others else steps[1:], span
        )


def _joined(head: str, steps: Sequence[Step]) -> str:
    for step in steps:
        head += f".{step}" if isinstance(step, str) else f"[{','.join(step)}]"
    return head
