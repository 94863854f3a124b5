"""The `bnlang` command: arguments in, rendering out."""

import gc
import importlib
import io
import logging
import os
import sys
from collections.abc import Sequence
from contextlib import suppress

from bnlang.cli.arguments import build_parser
from bnlang.cli.terminal import Notes, show_error
from bnlang.diagnostics import Error

DONE, FAILED, INTERRUPTED, PIPE_CLOSED = 0, 1, 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return the exit status. A user never sees a traceback."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    arguments = build_parser().parse_args(argv)
    module, _, function = arguments.handler.partition(":")
    try:
        succeeded = getattr(importlib.import_module(f"bnlang.cli.{module}"), function)(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:
        _drop_stdout()
        return PIPE_CLOSED
    except Exception as error:
        if os.environ.get("BNLANG_TRACEBACK") and not isinstance(error, Error):
            raise
        show_error(_as_user_error(error))
        return FAILED
    return DONE if succeeded else FAILED


def run_and_exit() -> None:
    """The installed command, which has the process to itself."""
    gc.set_threshold(500_000, 50, 100)  # a model is many small objects and few cycles
    logging.getLogger("bnlang").setLevel(logging.INFO)
    logging.getLogger("bnlang").addHandler(Notes())
    status = main()
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):  # `main` has dealt with a stream that failed
            stream.flush()
    os._exit(status)  # every file is closed, and taking those objects apart would be slow


def _as_user_error(error: Exception) -> Error:
    if isinstance(error, Error):
        return error
    if isinstance(error, MemoryError):
        return Error("the machine ran out of memory", hint="set a lower budget with --memory")
    if isinstance(error, OSError):
        _drop_stdout()
        return Error(f"cannot write the output: {(error.strerror or str(error)).lower()}")
    return Error(
        f"bnlang itself failed: {error!r}",
        hint="this is a bug; to report it, run again with BNLANG_TRACEBACK=1 set",
    )


def _drop_stdout() -> None:
    """Python flushes stdout once more at exit, and that must not fail again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
