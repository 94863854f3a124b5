"""Times the language server on models of 1,000 lines, through a real client over stdio.

    python benchmarks/editing.py [--lines 1000] [--repeats 11]

Each time is the median of the repeats, from sending a message to receiving the answer. Each repeat
edits the text, so nothing can be reused. The target for diagnostics is under 200 ms.
"""

import argparse
import asyncio
import sys
from collections import defaultdict
from collections.abc import Awaitable, Callable
from itertools import count
from random import Random
from statistics import median
from time import perf_counter

from harness import print_header, print_row
from lsprotocol import types
from pygls.lsp.client import LanguageClient

URI = "untitled:model"
HEADER = "type Level = {low, mid, high}\nvar V0: Level ~ uniform\nvar V1: Level ~ uniform\n"
LAST_LINE = "query P(V1 | V0 = low)"


def table(index: int, random: Random) -> str:
    def shares() -> str:
        low, mid = random.randint(1, 400), random.randint(1, 400)
        return f"[{low / 1000}, {mid / 1000}, {(1000 - low - mid) / 1000}]"

    states = ("low", "mid", "high")
    rows = "".join(f"  {a}, {b} -> {shares()}\n" for a in states for b in states)
    return f"var V{index}: Level | V{index - 1}, V{index - 2} {{\n{rows}}}\n"


def mixture(index: int, random: Random) -> str:
    """As people write: a table, a gate, an expression and a query, with comments and gaps."""
    a, b, c, d = (random.randint(1, 400) / 1000 for _ in range(4))
    return f"""
# Stage {index}.
var V{index}: Level | V{index - 1}, V{index - 2} {{
  low, _         -> {{low: {a}, high: rest}}
  _, {{mid, high}} -> {{low: {b}, mid: {c}, high: rest}}
  else           -> uniform
}}
var Alarm{index} ~ noisy_or {{
  V{index} = high -> {d}
  leak -> 0.01
}}
var Call{index} ~ if Alarm{index} and V{index} != low then {a} else {b}
query P(V{index} | Call{index})
"""


def expression(index: int, random: Random) -> str:
    """The densest kind: a variable on each line, and no two tables alike."""
    condition = f"V{index - 1} = low or V{index - 2} = high"
    shares = f"{{low: {random.randint(1, 999) / 1000}, mid: rest}}"
    return f"var V{index}: Level ~ if {condition} then {shares} else uniform\n"


MODELS = {"Plain tables": table, "Tables, gates, queries": mixture, "An `if` a line": expression}


def model_text(write_part: Callable[[int, Random], str], lines: int) -> str:
    text, random, indices = HEADER, Random(0), count(2)
    while text.count("\n") < lines - 1:
        text += write_part(next(indices), random)
    return text + LAST_LINE


class Editor:
    def __init__(self) -> None:
        self.client = LanguageClient("benchmark", "1")
        self._versions = count(1)
        self._published: asyncio.Queue[types.PublishDiagnosticsParams] = asyncio.Queue()
        self.client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(
            lambda params: self._published.put_nowait(params)
        )

    async def start(self) -> None:
        await self.client.start_io(sys.executable, "-m", "bnlang", "lsp")
        await self.client.initialize_async(types.InitializeParams(types.ClientCapabilities()))
        item = types.TextDocumentItem(URI, "bn", 0, "")
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        await self._published.get()

    async def stop(self) -> None:
        await self.client.shutdown_async(None)
        self.client.exit(None)
        await self.client.stop()

    async def check(self, text: str, errors: int) -> None:
        which = types.VersionedTextDocumentIdentifier(next(self._versions), URI)
        changes = [types.TextDocumentContentChangeWholeDocument(text)]
        self.client.text_document_did_change(types.DidChangeTextDocumentParams(which, changes))
        found = (await self._published.get()).diagnostics
        assert len(found) == errors, found


async def measure(editor: Editor, text: str, repeats: int) -> list[float]:
    times: dict[str, list[float]] = defaultdict(list)

    async def timed(what: str, work: Awaitable[object]) -> None:
        start = perf_counter()
        await work
        times[what].append(1000 * (perf_counter() - start))

    client, document, line = editor.client, types.TextDocumentIdentifier(URI), text.count("\n")
    at_state = types.CompletionParams(document, types.Position(line, LAST_LINE.index("low")))
    at_variable = types.HoverParams(document, types.Position(line, LAST_LINE.index("V1")))
    for repeat in range(repeats):
        await timed("half typed", editor.check(text.removesuffix(")"), errors=1))
        await timed("sound", editor.check(f"{text}  # edit {repeat}", errors=0))
        await timed("completion", client.text_document_completion_async(at_state))
        await timed("hover", client.text_document_hover_async(at_variable))
    return [median(times[what]) for what in ("sound", "half typed", "completion", "hover")]


async def report(lines: int, repeats: int) -> None:
    editor = Editor()
    await editor.start()
    jobs = ("Diagnostics", "With an error", "Completion", "Hover")
    print_header("Model", "Lines", *(f"{job}, ms" for job in jobs))
    for name, write_part in MODELS.items():
        text = model_text(write_part, lines)
        cells = [f"{time:.0f}" for time in await measure(editor, text, repeats)]
        print_row(name, len(text.splitlines()), *cells)
    await editor.stop()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--lines", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=11)
    arguments = parser.parse_args()
    asyncio.run(report(arguments.lines, arguments.repeats))


if __name__ == "__main__":
    main()
