"""Collects the errors of a model, each once, and says in which instance each arose."""

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from typing import TypeVar

from bnlang.compiler.binding.symbols import Context, Deferred, Names, UnknownName
from bnlang.compiler.limits import as_error
from bnlang.diagnostics import CompileError, Diagnostic, Error, Span, nearest
from bnlang.syntax import MAX_ERRORS, tree
from bnlang.syntax.spelling import spelt_name

Result = TypeVar("Result")

_MOST_CANDIDATES = 2000
_MOST_INSTANCES_NAMED = 3
_INTEGER_KEY = re.compile(r"(?<=[\[,])-?\d+(?=[\],])")
_TRUTH_WORDS = {"true": "true", "yes": "true", "false": "false", "no": "false"}


class SeveralErrors(CompileError):
    """Keeps its parts whole, as their hints are still to be found."""

    parts: tuple[Error, ...] = ()


def raise_together(errors: list[Error]) -> None:
    if errors:
        together = SeveralErrors("")
        together.parts, together.diagnostics = tuple(errors), errors[0].diagnostics
        raise together


class Report:
    def __init__(self, names: Names) -> None:
        self._names = names
        self._found: dict[object, Diagnostic] = {}
        self.instances: dict[Span | None, list[Span]] = {}  # the `use`s that led to each error
        self._failed: set[tuple[int, int]] = set()

    @property
    def has_errors(self) -> bool:
        return bool(self._found)

    def attempt(
        self, step: Callable[[], Result], statement: tree.Node, context: Context
    ) -> Result | None:
        """The result of a step, or None once its statement has failed in some pass of a loop."""
        if self._names.watch:
            self._names.watch.check()
        if self._failed and _site(statement, context) in self._failed:
            return None
        try:
            return step()
        except (Error, RecursionError) as error:
            failure = as_error(error, statement.span)
            self.add(failure.at(statement.span), context)
            if failure.diagnostics:
                self._failed.add(_site(statement, context))
            return None

    def add(self, error: Error, context: Context | None = None) -> None:
        if isinstance(error, SeveralErrors):
            for part in error.parts:
                self.add(part, context)
            return
        for diagnostic in self._completed(error):
            if len(self._found) < MAX_ERRORS:
                notes = (*diagnostic.notes, *(_instance_notes(context) if context else ()))
                place = diagnostic.span or diagnostic.message
                self._found.setdefault(place, replace(diagnostic, notes=notes))
                self.instances.setdefault(diagnostic.span, _use_sites(context))

    def _completed(self, error: Error) -> tuple[Diagnostic, ...]:
        if not isinstance(error, UnknownName):
            return error.diagnostics
        (diagnostic,) = error.diagnostics
        if diagnostic.span in self._found or len(self._found) >= MAX_ERRORS:
            return ()
        return (replace(diagnostic, hint=self._name_hint(error.name, error.context)),)

    def raise_any(self) -> None:
        if self._found:
            raise CompileError.of(self.errors())

    def errors(self) -> list[Diagnostic]:
        """File by file, and from top to bottom."""
        files = {error.file: None for error in self._found.values()}
        ranks = {file: rank for rank, file in enumerate(files)}
        return sorted(self._found.values(), key=lambda e: (ranks[e.file], _start(e.span)))

    def _name_hint(self, name: str, context: Context) -> str | None:
        if truth := _TRUTH_WORDS.get(name.lower()):
            return f"did you mean {truth}?"
        if name == "rest":
            return "`rest` stands alone as an entry of a list or map"
        visible = list(self._names.visible_from(context))
        if members := [other for other in visible if other.startswith((f"{name}[", f"{name}."))]:
            return f"did you mean {members[0]} or the like?"
        family = _INTEGER_KEY.sub("", name)
        members = [other for other in visible if _INTEGER_KEY.sub("", other) == family]
        if family != name and len(members) > 1:
            return f"those that are declared run from {members[0]} to {members[-1]}"
        alike = (other for other in visible if abs(len(other) - len(name)) <= 4)
        if match := nearest(name, islice(alike, _MOST_CANDIDATES)):
            return f"did you mean {match if '[' in match or '.' in match else spelt_name(match)}?"
        return "declare it, or check its spelling"


def _site(statement: tree.Node, context: Context) -> tuple[int, int]:
    use = context.space.use
    return id(statement), id(use.statement) if use else 0


def _start(span: Span | None) -> int:
    return span.start if span else 0


def _use_sites(context: Context | None) -> list[Span]:
    sites = []
    while context and (use := context.space.use):
        sites.append(use.statement.span)
        context = use.caller
    return sites


def _instance_notes(context: Context) -> list[str]:
    notes = []
    for _ in range(_MOST_INSTANCES_NAMED):
        if values := _loop_values(context):
            notes.append(f"in the pass with {values}")
        if not (use := context.space.use):
            break
        instance = context.space.prefix.removesuffix(".")
        notes.append(f"in {instance}, the {use.template.name} made at {use.statement.span}")
        context = use.caller
    return notes


def _loop_values(context: Context) -> str:
    values = []
    for name, value in context.bindings.items():
        if not isinstance(value, Deferred):
            values.append(f"{name} = {value if isinstance(value, int) else value.text}")
        elif value.role == "loop variable":
            values.append(f"{name} = {value.expression.span.text}")
    return ", ".join(values)
