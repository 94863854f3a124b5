"""`bnlang run` and `bnlang explain`."""

import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from bnlang import Error, Model, Truth, load
from bnlang.api.evidence_files import read_evidence
from bnlang.cli.arguments import query_options
from bnlang.cli.terminal import (
    progress,
    show_diagnostic,
    show_error,
    show_json,
    show_note,
    show_result,
    shows_bars,
)
from bnlang.diagnostics import counted, printable
from bnlang.engines.workers import on_cluster


def load_model(arguments: Namespace) -> Model:
    with progress("reading"):
        return load(arguments.model, params=dict(arguments.set))


def run(arguments: Namespace) -> bool:
    batch = _Batch(arguments)
    for result in batch.outcomes(batch.model.query, "results"):
        if isinstance(result, Truth) and result.failure:
            sys.stdout.flush()
            show_diagnostic(result.failure)
            batch.succeeded = False
        elif isinstance(result, Truth) and result.is_assert and result.exact:
            batch.show(f"ok  assert {printable(result.query)}", is_one_line=True)
        elif not arguments.json:
            batch.show(result.to_text(bars=shows_bars()))
    return batch.succeeded


def explain(arguments: Namespace) -> bool:
    batch = _Batch(arguments)
    for plan in batch.outcomes(batch.model.trace if arguments.trace else batch.model.plan, "plans"):
        batch.show(str(plan))
    return batch.succeeded


class _Batch:
    """The queries of one command. An error in one does not stop the others."""

    def __init__(self, arguments: Namespace) -> None:
        self.arguments = arguments
        self.model = load_model(arguments)
        self.evidence = (
            read_evidence(Path(arguments.evidence), self.model.variables)
            if arguments.evidence
            else {}
        )
        self.succeeded = True
        self._last_was_one_line: bool | None = None

    def outcomes(self, answer: Callable[..., Any], field: str) -> Iterator[Any]:
        """Each query's outcome. With `--json`, they are written under `field` at the end."""
        arguments, documents, faults = self.arguments, [], set()
        is_interrupted = False
        joined = {"evidence": self.evidence} if arguments.evidence else {}
        if joined:
            findings = counted(len(self.evidence), "finding")
            self.show(f"Every query is given the evidence in {arguments.evidence} ({findings}).")
        queries = (
            arguments.query or self.model.queries or ["marginals(*)"] * bool(self.model.variables)
        )
        if not queries:
            show_note(f"{arguments.model} has no variables: it is for other models to import")
        for query in queries:
            try:
                with on_cluster(arguments.scheduler), progress("working"):
                    outcome = answer(query, self.evidence, **query_options(arguments))
            except Error as error:
                self.succeeded = False
                sys.stdout.flush()
                if str(error) not in faults:
                    show_error(error)
                faults.add(str(error))
                continue
            documents += [outcome.to_dict() | joined] if arguments.json else []
            yield outcome
            if getattr(outcome, "details", {}).get("stopped_by") == "interrupt":
                is_interrupted = True
                break
        if arguments.json and (documents or not queries):
            show_json({field: documents})
        if is_interrupted:
            raise KeyboardInterrupt

    def show(self, text: str, is_one_line: bool = False) -> None:
        if self.arguments.json:
            return
        if self._last_was_one_line is not None and not (self._last_was_one_line and is_one_line):
            print()
        self._last_was_one_line = is_one_line
        show_result(text)
