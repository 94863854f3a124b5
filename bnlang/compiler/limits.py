"""The limits that keep every model finite, and small enough to refuse before it is built."""

from collections.abc import Iterable

from bnlang.diagnostics import CompileError, Error, Span
from bnlang.network import MAX_TABLE_ENTRIES, MAX_VARIABLES
from bnlang.syntax import MAX_NESTING
from bnlang.syntax.depth import is_last_try

MAX_STATES = 10_000_000
MAX_REPEATS = 5_000_000  # passes through a loop or generator, times those of the ones round it
MAX_EXPANSIONS = 20_000  # of params, arguments or evidence within one: each level may double them
MAX_MODEL_ENTRIES = 500_000_000  # in all distinct tables together
MAX_AXES = 60  # NumPy allows 64

_BEYOND_COUNTING = 10**30


class TooManyRepeats(CompileError):
    """Ends the loops round it too, which would otherwise meet it in each of their passes."""

    def __init__(self, span: Span) -> None:
        super().__init__(f"this repeats more often than the limit of {MAX_REPEATS:,} times", span)


def cell_count(sizes: Iterable[int]) -> int:
    """The product of `sizes`, or some smaller number that is still past every limit."""
    count = 1
    for size in sizes:
        count *= size
        if count >= _BEYOND_COUNTING:
            return _BEYOND_COUNTING
    return count


def check_table_size(owner: str, sizes: list[int], span: Span) -> None:
    entries = cell_count(sizes)
    if entries > MAX_TABLE_ENTRIES:
        amount = f"{entries:,}" if entries < 10**15 else "more than 10^15"
        raise CompileError(
            f"the table of {owner} would have {amount} entries, "
            f"past the limit of {MAX_TABLE_ENTRIES:,} (100 million)",
            span,
            "use fewer variables or states, a gate, or variables for the steps in between",
        )
    if len(sizes) > MAX_AXES:
        message = f"the table of {owner} is over more than the limit of {MAX_AXES} variables"
        raise CompileError(message, span)


def too_many_variables(span: Span) -> CompileError:
    message = f"this makes more than the limit of {MAX_VARIABLES:,} (2 million) variables"
    return CompileError(message, span)


def too_many_entries(span: Span) -> CompileError:
    message = f"the model's tables pass the limit of {MAX_MODEL_ENTRIES:,} entries in all"
    return CompileError(message, span)


def too_many_parts(span: Span) -> CompileError:
    return CompileError(f"this expands to more than the limit of {MAX_EXPANSIONS:,} parts", span)


def as_error(failure: Error | RecursionError, span: Span) -> Error:
    """Running out of stack is an error only once `with_room_to_nest` has no more to give."""
    if isinstance(failure, Error):
        return failure
    if not is_last_try():
        raise failure
    return too_deep(span)


def too_deep(span: Span) -> CompileError:
    return CompileError(f"this is nested more deeply than the limit of {MAX_NESTING} levels", span)
