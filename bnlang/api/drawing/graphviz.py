"""Lays DOT text out with Graphviz.

It runs in a process of its own: a layout can take hours, cannot be interrupted, is not safe
between threads, and prints warnings about fonts.
"""

import importlib.util
import subprocess
import sys
from pathlib import Path

from bnlang.diagnostics import BudgetExceeded, Error

LAYOUT_SECONDS = 60.0
CUT_HINT = "draw a part of it with --around VARIABLE and a small --depth (in Python: around, depth)"

# A PNG has twice the screen's resolution, and at most 10,080 pixels a side.
_ATTRIBUTES = {"svg": "", "png": "-Gdpi=144 -Gsize=70,70"}
_PROGRAM = """
import sys
folder, format, attributes = sys.argv[1:]
sys.path.append(folder)
import pygraphviz
graph = pygraphviz.AGraph()
graph.read(sys.stdin.buffer)
sys.stdout.buffer.write(graph.draw(format=format, prog="dot", args=attributes))
"""


def installed_in() -> Path:
    """The folder that holds pygraphviz."""
    spec = importlib.util.find_spec("pygraphviz")
    if spec is None or spec.origin is None:
        raise Error(
            "SVG and PNG drawings need pygraphviz, which is not installed",
            hint='in a clone of bnlang, run: pip install ".[draw]" (a .dot file needs nothing)',
        )
    return Path(spec.origin).parent.parent


def render(dot: str, format: str, seconds: float = LAYOUT_SECONDS) -> bytes:
    settings = [str(installed_in()), format, _ATTRIBUTES[format]]
    command = [sys.executable, "-P", "-c", _PROGRAM, *settings]
    try:
        done = subprocess.run(command, input=dot.encode(), capture_output=True, timeout=seconds)
    except subprocess.TimeoutExpired:
        message = f"this picture is too tangled to lay out in {seconds:g} s"
        raise BudgetExceeded(message, hint=CUT_HINT) from None
    except OSError as error:
        raise Error(f"cannot start Graphviz: {error}") from None
    if done.returncode or not done.stdout:
        last_words = done.stderr.decode(errors="replace").splitlines()[-1:]
        raise Error("Graphviz could not lay this picture out", None, CUT_HINT, *last_words)
    return done.stdout
