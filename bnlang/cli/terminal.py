"""Colour, errors and the progress bar. Output that is piped stays plain."""

import json
import logging
import os
import re
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from bnlang.diagnostics import Diagnostic, Error, counted
from bnlang.engines.progress import reporting_to

_QUIET_SECONDS = 0.7  # work that ends sooner shows no bar
_BOLD, _RED, _GREEN, _BLUE, _CYAN = "1", "1;31", "32", "34", "36"
_RESULT_COLOURS = ((r"\A(?!ok ).*", _BOLD), (r"\Aok", _GREEN), (r"[█-▏]+$", _BLUE))
_ERROR_COLOURS = ((r"\berror:", _RED), (r"(?<= )\^+$", _RED), (r"^  (hint|note):", _CYAN))


def shows_bars() -> bool:
    return sys.stdout.isatty() and sys.stdout.encoding.lower().startswith("utf")


def show_result(text: str) -> None:
    print(_coloured(text, _RESULT_COLOURS, sys.stdout))


def show_json(document: object) -> None:
    print(json.dumps(document, allow_nan=False))


def show_error(error: Error) -> None:
    for diagnostic in error.diagnostics:
        show_diagnostic(diagnostic)
    if len(error.diagnostics) > 1:
        print(counted(len(error.diagnostics), "error"), file=sys.stderr)


def show_diagnostic(diagnostic: Diagnostic) -> None:
    print(_coloured(str(diagnostic), _ERROR_COLOURS, sys.stderr), end="\n\n", file=sys.stderr)


def show_note(text: str) -> None:
    print(f"note: {text}", file=sys.stderr)


class Notes(logging.Handler):
    """Shows what the library logs, each thing once."""

    def __init__(self) -> None:
        super().__init__()
        self._shown: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (text := record.getMessage()) not in self._shown:
            self._shown.add(text)
            show_note(text)


def _coloured(text: str, colours: tuple[tuple[str, str], ...], stream: TextIO) -> str:
    if stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb":
        for pattern, code in colours:
            text = re.sub(pattern, f"\x1b[{code}m\\g<0>\x1b[0m", text, flags=re.MULTILINE)
    return text


@contextmanager
def progress(activity: str) -> Iterator[None]:
    """Show a bar on stderr while the block runs, if it runs long and someone is watching."""
    if not sys.stderr.isatty():
        yield
        return
    bar = _Bar(activity)
    bar.start()
    try:
        with reporting_to(bar.update):
            yield
    finally:
        bar.finished.set()
        bar.join()


class _Bar(threading.Thread):
    def __init__(self, activity: str) -> None:
        super().__init__(daemon=True)
        self.finished = threading.Event()
        self.latest: tuple[str, float | None] = (activity, None)

    def update(self, activity: str, share_done: float | None) -> None:
        self.latest = (activity, share_done)

    def run(self) -> None:
        if self.finished.wait(_QUIET_SECONDS):
            return
        from rich.console import Console
        from rich.progress import Progress

        console = Console(stderr=True)
        with Progress(console=console, transient=True, redirect_stdout=False) as display:
            shown, task = None, None
            while not self.finished.is_set():
                activity, share = self.latest
                if task is None or shown != (activity, share is None):
                    if task is not None:
                        display.remove_task(task)
                    shown = (activity, share is None)
                    task = display.add_task(activity, total=None if share is None else 1)
                display.update(task, completed=share)
                self.finished.wait(0.1)
