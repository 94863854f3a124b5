"""`bnlang table`."""

import sys
from argparse import Namespace

from bnlang import Error
from bnlang.cli.queries import load_model
from bnlang.cli.terminal import progress, show_error, show_json, show_note, show_result

_MOST_ROWS = 100_000


def table(arguments: Namespace) -> bool:
    """A table that cannot be shown does not stop the others."""
    model = load_model(arguments)
    documents, faults, shown = [], set(), 0
    if not (names := arguments.variables or list(model.variables)):
        show_note(f"{arguments.model} has no variables")
    for name in names:
        try:
            with progress("working"):
                found = model.table(name)
                documents += [found.to_dict()] if arguments.json else []
        except Error as error:
            sys.stdout.flush()
            if str(error) not in faults:
                show_error(error)
            faults.add(str(error))
            continue
        if not arguments.json:
            print(end="\n" * bool(shown))
            show_result(found.to_text(_MOST_ROWS))
            shown += 1
    if arguments.json and (documents or not names):
        show_json({"tables": documents})
    return not faults
