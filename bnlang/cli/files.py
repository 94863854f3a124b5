"""The commands that work on model files without inference."""

from argparse import Namespace

from bnlang import Diagnostic, Error, load
from bnlang.api.display import aligned
from bnlang.cli.terminal import progress, show_error, show_json, show_note
from bnlang.compiler import library_models
from bnlang.diagnostics import counted, printable


def check(arguments: Namespace) -> bool:
    faults: list[Diagnostic] = []
    for path in arguments.models:
        try:
            with progress("reading"):
                model = load(path, params=dict(arguments.set))
        except Error as error:
            show_error(error)
            faults += error.diagnostics
            continue
        if not arguments.json:
            queries = counted(len(model.queries), "query", "queries")
            print(f"{printable(path)}: ok ({counted(len(model.variables), 'variable')}, {queries})")
    if arguments.json:
        fields = ("file", "line", "column", "message", "notes", "hint")
        show_json({"errors": [{name: getattr(f, name) for name in fields} for f in faults]})
    return not faults


def convert(arguments: Namespace) -> bool:
    with progress("converting"):
        notes = load(arguments.model, params=dict(arguments.set)).save(arguments.output)
    for note in notes:
        show_note(note)
    return True


def library(arguments: Namespace) -> bool:
    rows = [(f"std.{name.removeprefix('std.')}", text) for name, text in library_models().items()]
    print("\n".join(line.rstrip() for line in aligned(rows)))
    return True
