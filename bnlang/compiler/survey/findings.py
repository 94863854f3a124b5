"""Reads from a watched compilation what the text alone cannot tell about a word."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from bnlang.compiler.binding.expressions import Binder
from bnlang.compiler.binding.resolving import Missing
from bnlang.compiler.binding.symbols import Context, Deferred, Symbol, VariableSymbol
from bnlang.compiler.expansion.expander import Declared
from bnlang.compiler.passes import Compilation
from bnlang.compiler.survey.watcher import Watcher
from bnlang.compiler.values.types import Atom, Type
from bnlang.diagnostics import Error, Span
from bnlang.syntax import tree

_MOST_PASSES = 2000  # of a loop that are looked at, half of them from each end


class Findings:
    def __init__(self, compilation: Compilation, watcher: Watcher) -> None:
        self._compilation = compilation
        self._names = compilation.names
        self._watcher = watcher

    def was_read(self, word: tree.Name) -> bool:
        """False of text that is never expanded, such as a template that nothing uses."""
        return self.was_looked_up(word) or word.span in self._watcher.owners

    def was_looked_up(self, word: tree.Name) -> bool:
        return word.span in self._watcher.contexts

    def is_listing(self, literal: tree.SetLiteral) -> bool:
        return literal.span in self._watcher.listings

    def symbols_of(self, reference: tree.Reference, *, follows: bool) -> list[Symbol]:
        """What it stood for in each pass. With `follows`, past arguments that hand a name on."""
        binder, found = Binder(self._names), {}
        contexts = self._watcher.contexts.get(reference.span, [])
        if len(contexts) > _MOST_PASSES:
            contexts = contexts[: _MOST_PASSES // 2] + contexts[-_MOST_PASSES // 2 :]
        for context in contexts:
            with suppress(Error):
                meaning = (binder.follow if follows else binder.resolve)(reference, context)
                if meaning is not None and not isinstance(meaning, int | Atom | Missing):
                    found[meaning.name] = meaning
        return list(found.values())

    def symbols_declared_at(self, name: Span) -> list[Symbol]:
        return [symbol for symbol, _, span in self._names.declared.values() if span == name]

    def declaration_of(self, symbol: Symbol) -> Span | None:
        found = self._names.declared.get(symbol.name)
        return found.span if found else None

    def owners_of(self, word: tree.Name) -> dict[str, Type]:
        """The variables whose states would fit where the word stands."""
        owners = {}
        for owner, of in self._watcher.owners.get(word.span, {}).items():
            if of is None and owner in self._names.declared:  # its type was inferred later
                symbol = self._names.declared[owner].symbol
                of = symbol.type if isinstance(symbol, VariableSymbol) else None
            if of is not None:
                owners[owner] = of
        return owners

    def listed_words(self, state: str, owner: str, of: Type) -> Iterator[tree.Name]:
        """Where a state is declared. Of an owner that is no variable, wherever it may be."""
        if (declared := self._variables.get(owner)) and declared.statement.type:
            written = self._written_type(declared.statement.type, declared.context)
            listings = [written] if isinstance(written, tree.SetLiteral) else []
        elif owner in self._names.declared:
            listings = []
        else:
            listings = [each for each, its in self._watcher.listings.values() if its is of]
        for listing in listings:
            yield from (w for w in listing.items if isinstance(w, tree.Name) and w.text == state)

    @cached_property
    def _variables(self) -> dict[str, Declared]:
        variables = self._compilation.expansion.variables
        return {each.symbol.name: each for each in variables if isinstance(each, Declared)}

    def _written_type(self, written: tree.Expression, context: Context) -> tree.Expression:
        """Of a type that has been read already, so that no cycle or error can be met."""
        while isinstance(written := tree.ungrouped(written), tree.Name | tree.Path):
            holder = Binder(self._names).resolve(written, context)
            if not isinstance(holder, Deferred):
                break
            written, context = holder.expression, holder.context
        return written
