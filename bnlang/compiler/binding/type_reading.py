"""Reads an expression as a type, or as the values of a loop."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from bnlang.compiler.binding.resolving import Resolver
from bnlang.compiler.binding.symbols import Binding, Context, Deferred
from bnlang.compiler.limits import MAX_STATES
from bnlang.compiler.values.types import BOOL, Atom, Type, are_equal, is_whole
from bnlang.diagnostics import CompileError
from bnlang.syntax import tree
from bnlang.syntax.spelling import quoted

_LARGEST_INTEGER = 2**53


class TypeReader(Resolver):
    def type(self, expression: tree.Expression, context: Context) -> Type:
        expression = tree.ungrouped(expression)
        match expression:
            case tree.Binary(operator=".."):
                return self.names.intern(self._integer_type(expression, context))
            case tree.SetLiteral():
                listed = self.names.intern(self._listed_type(expression, context))
                if self.names.watch:
                    self.names.watch.note_listing(expression, listed)
                return listed
            case tree.Call(function=tree.Name(text="bins"), given=()):
                return self.names.intern(self._binned_type(expression, context))
            case tree.Name() | tree.Path():
                return self._named_type(expression, context)
        hint = "a type is bool, {a, b}, 0..9, bins(0, 1, 2), or the name of one"
        raise CompileError("this is not a type", expression.span, hint)

    def type_held_by(self, holder: Deferred) -> Type:
        if holder.type is None:
            with self.expanding(holder):
                holder.type = self.type(holder.expression, holder.context)
        return holder.type

    def domain(self, expression: tree.Expression, context: Context) -> Sequence[Binding]:
        expression, context = self.unwrapped(expression, context)
        if isinstance(expression, tree.Binary) and expression.operator == "..":
            return self.integers(expression, context)
        if isinstance(expression, tree.SetLiteral):
            members = self.items(expression.items, context)
            return [Deferred("loop variable", item.span.text, item, own) for item, own in members]
        if not isinstance(expression, tree.Name | tree.Path | tree.Call):
            hint = "write a range such as 1..n, a set such as {a, b}, or a type"
            raise CompileError("this has no members to go through", expression.span, hint)
        of = self.type(expression, context)
        if isinstance(of.members, range):
            return of.members
        if of.is_bool or of.is_numeric:
            return [Atom.of_state(state) for state in of.states]
        numbers = [None if math.isnan(number) else number for number in of.numbers.tolist()]
        return [Atom(state, number, type=of) for state, number in zip(of.states, numbers)]

    def unwrapped(
        self, expression: tree.Expression, context: Context
    ) -> tuple[tree.Expression, Context]:
        """What a param or argument holds, or else the expression itself."""
        meaning = self.follow(expression, context)
        if isinstance(meaning, Deferred) and meaning.role != "type":
            expression, context = meaning.expression, meaning.context
        return tree.ungrouped(expression), context

    def integers(self, interval: tree.Binary, context: Context) -> range:
        return range(self._end(interval.left, context), self._end(interval.right, context) + 1)

    def _end(self, expression: tree.Expression, context: Context) -> int:
        if (whole := self.small_integer(expression, context)) is not None:
            return whole
        atom = self.constant(expression, context, "the end of a range")
        number = atom.number if atom.is_number else None
        if number is not None and abs(number) > _LARGEST_INTEGER:
            raise CompileError(
                f"{atom.text} is past the limit of 2^53 for a range", expression.span
            )
        if number is None or not is_whole(np.array(number)):
            message = f"a range needs whole numbers at its ends, not {atom.text}"
            raise CompileError(message, expression.span, "for intervals, write bins(...)")
        return round(number)

    def _named_type(self, reference: tree.Reference, context: Context) -> Type:
        meaning = self.resolve(reference, context)
        if isinstance(meaning, Deferred):
            return self.type_held_by(meaning)
        if isinstance(reference, tree.Name) and reference.text == "bool":
            return self.names.intern(BOOL)
        raise self.misuse(meaning, reference, "type")

    def _integer_type(self, interval: tree.Binary, context: Context) -> Type:
        members = self.integers(interval, context)
        if not members:
            message = f"the type {members.start}..{members.stop - 1} has no states"
            raise CompileError(message, interval.span, "put the lower end first")
        if len(members) > MAX_STATES:
            message = f"this type has more than the limit of {MAX_STATES:,} states"
            raise CompileError(message, interval.span)
        return Type(members)

    def _listed_type(self, listing: tree.SetLiteral, context: Context) -> Type:
        states = []
        for item, own in self.items(listing.items, context):
            if own is not context:
                states.append(self.key(item, own))
            else:
                states.append(_written_state(item))
        if not states:
            raise CompileError("a type needs at least one state", listing.span)
        state, count = Counter(states).most_common(1)[0]
        if count > 1:
            raise CompileError(f"the state {state} is listed twice", listing.span)
        return Type(tuple(states))

    def _binned_type(self, call: tree.Call, context: Context) -> Type:
        edges = []
        for item, own in self.items(call.arguments, context):
            edge = self.constant(item, own, "an edge")
            if not edge.is_number:
                raise CompileError(f"an edge is a number, not {edge.text}", item.span)
            edges.append(edge.text)
        if len(edges) < 2:
            raise CompileError("bins needs at least two edges", call.span)
        for low, high in pairwise(edges):
            if float(low) > float(high) or are_equal(np.array(float(low)), np.array(float(high))):
                raise CompileError(f"the edges must rise, but {high} follows {low}", call.span)
        states = tuple(f"{low}..{high}" for low, high in pairwise(edges))
        return Type(states, tuple(map(float, edges)))


def _written_state(item: tree.Expression) -> str:
    """Never computed: `{0-5, 6-10}` is not meant as the states -5 and -4."""
    match item:
        case tree.Name(text=text) | tree.Number(text=text):
            return text
        case tree.Truth():
            return item.span.text
        case tree.Unary(operator="-", operand=tree.Number(text=text)):
            return f"-{text}"
    hint = f"for this text as a state, write {quoted(item.span.text)}"
    raise CompileError("a state is a name or a number", item.span, hint)
