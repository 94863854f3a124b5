"""`bnlang sample`, `bnlang predict` and `bnlang fit`."""

import sys
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa

from bnlang.api.cases.sampling import fresh_seed
from bnlang.api.cases.writing import write_delimited, write_tables
from bnlang.cli.arguments import query_options
from bnlang.cli.queries import load_model
from bnlang.cli.terminal import progress, show_json, show_note, show_result
from bnlang.diagnostics import Error
from bnlang.engines.workers import on_cluster


def sample(arguments: Namespace) -> bool:
    model, options = load_model(arguments), {"seed": fresh_seed()} | query_options(arguments)
    _write(model.sample_batches(arguments.n, arguments.given, **options), arguments)
    if arguments.seed is None:
        show_note(f"seed {options['seed']}: give it with --seed to draw these rows again")
    return True


def predict(arguments: Namespace) -> bool:
    model, options = load_model(arguments), query_options(arguments)
    _refuse_to_replace(arguments.cases, arguments.output)
    notes: list[str] = []
    _write(
        model.predict_batches(arguments.cases, arguments.target, notes.append, **options), arguments
    )
    for note in notes:
        show_note(note)
    return True


def fit(arguments: Namespace) -> bool:
    model, options = load_model(arguments), query_options(arguments)
    _refuse_to_replace(arguments.cases, arguments.output)
    hidden = [
        n
        for given in arguments.hidden
        for n in ([given] if given in model.variables else given.split(","))
    ]
    settings = {name: getattr(arguments, name) for name in ("prior", "update", "restarts")}
    with on_cluster(arguments.scheduler), progress("fitting"):
        fitted = model.fit(arguments.cases, hidden=hidden, **settings, **options)
    for note in fitted.save(arguments.output):
        show_note(note)
    assert fitted.report is not None
    show_json(fitted.report.to_dict()) if arguments.json else show_result(str(fitted.report))
    return True


def _write(tables: Iterable[pa.Table], arguments: Namespace) -> None:
    with on_cluster(arguments.scheduler):
        if arguments.output and arguments.output != "-":
            with progress("working"):
                write_tables(tables, Path(arguments.output))
        elif sys.stdout.isatty():  # a bar would run through the rows
            write_delimited(tables, sys.stdout.buffer)
        else:
            with progress("working"):
                write_delimited(tables, sys.stdout.buffer)


def _refuse_to_replace(cases: str, output: str | None) -> None:
    if output and Path(output).exists() and Path(cases).exists() and Path(output).samefile(cases):
        raise Error(f"{output} holds the cases themselves", hint="write to another file")
