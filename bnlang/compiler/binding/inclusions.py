"""Guards the reading of named evidence, which may include other named evidence."""

from collections.abc import Iterator
from contextlib import contextmanager

from bnlang.compiler.binding.symbols import EvidenceSymbol
from bnlang.compiler.limits import MAX_EXPANSIONS, too_many_parts
from bnlang.diagnostics import CompileError, Span


class Inclusions:
    """Refuses a cycle, and sets that double at each level. Size alone is no fault."""

    def __init__(self) -> None:
        self._open: list[EvidenceSymbol] = []
        self._seen: set[EvidenceSymbol] = set()
        self._repeated_parts = 0

    @contextmanager
    def including(self, evidence: EvidenceSymbol, span: Span, parts: int = 1) -> Iterator[None]:
        if evidence in self._open:
            raise CompileError(f"the evidence {evidence.name} includes itself", span)
        if self._open and evidence in self._seen:
            self._repeated_parts += parts
            if self._repeated_parts > MAX_EXPANSIONS:
                raise too_many_parts(self._open[0].statement.name.span)
        self._seen.add(evidence)
        self._open.append(evidence)
        try:
            yield
        finally:
            self._open.pop()
