"""Takes notes during a compilation, and ends one that is too much work for an editor."""

import time
from collections import defaultdict
from collections.abc import Callable

from bnlang.compiler.binding.symbols import Context
from bnlang.compiler.values.types import Type
from bnlang.diagnostics import Span
from bnlang.syntax import tree

_MOST_ENTRIES = 20_000_000


class GaveUp(Exception):
    """Not an `Error`, so that no pass takes it for a fault of the model and carries on."""


class Watcher:
    """The `Watch` of a survey. Its notes are by the place in the text."""

    def __init__(self, seconds: float, is_stale: Callable[[], bool]) -> None:
        self._deadline = time.monotonic() + seconds
        self._is_stale = is_stale
        self.contexts: defaultdict[Span, list[Context]] = defaultdict(list)
        self.owners: defaultdict[Span, dict[str, Type | None]] = defaultdict(dict)
        self.listings: dict[Span, tuple[tree.SetLiteral, Type]] = {}

    def check(self, entries: int = 0) -> None:
        if entries > _MOST_ENTRIES or time.monotonic() > self._deadline or self._is_stale():
            raise GaveUp

    def note_reference(self, reference: tree.Reference, context: Context) -> None:
        seen = self.contexts[reference.span]
        if not seen or seen[-1] is not context:
            seen.append(context)

    def note_owner(self, word: tree.Node, owner: str, of: Type | None) -> None:
        self.owners[word.span][owner] = of

    def note_listing(self, listing: tree.SetLiteral, of: Type) -> None:
        self.listings[listing.span] = listing, of
