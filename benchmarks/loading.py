"""Times loading each network as BIF and as converted .bn, beside pyAgrum's BIF reader.

    python benchmarks/loading.py [FOLDER] [--largest 6] [--repeats 5]

Each time is the best of the repeats, in a warm process, on an unzipped file.
"""

import argparse
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import pyagrum

import bnlang
from bnlang.formats import read_network, write_network
from bnlang.formats.files import read_bytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", type=Path, help="default: the networks in pgmpy")
    parser.add_argument("--largest", type=int, help="time only this many, the largest files")
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    folder = arguments.folder or pgmpy_folder()
    paths = [*folder.rglob("*.bif"), *folder.rglob("*.bif.gz")] if folder else []
    if not paths:
        parser.error("found no BIF files: give a folder that has some, or install pgmpy")
    paths.sort(key=lambda path: len(read_bytes(path)), reverse=True)
    print("| Network | MB | pyAgrum, ms | BIF, ms | `.bn`, ms | BIF / pyAgrum | `.bn` / pyAgrum |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        for path in paths[: arguments.largest]:
            cells = measure(path, Path(scratch), arguments.repeats)
            print(f"| {' | '.join(cells)} |", flush=True)


def pgmpy_folder() -> Path | None:
    """Found without importing pgmpy, which takes seconds."""
    spec = find_spec("pgmpy")
    return Path(spec.origin).parent if spec and spec.origin else None


def measure(path: Path, scratch: Path, repeats: int) -> list[str]:
    bif, converted = scratch / "network.bif", scratch / "network.bn"
    size = bif.write_bytes(read_bytes(path))
    write_network(read_network(bif), converted)
    ours = [milliseconds(partial(bnlang.load, file), repeats) for file in (bif, converted)]
    try:
        peer = milliseconds(partial(pyagrum.loadBN, str(bif)), repeats)
        peer_cell, ratios = f"{peer:.1f}", [f"{time / peer:.2f}" for time in ours]
    except pyagrum.GumException:
        peer_cell, ratios = "refused", ["", ""]
    name = path.name.partition(".")[0]
    return [name, f"{size / 1e6:.2f}", peer_cell, *(f"{time:.1f}" for time in ours), *ratios]


def milliseconds(load: Callable[[], object], repeats: int) -> float:
    # timeit turns the garbage collector off, but users pay for it.
    return 1000 * min(timeit.repeat(load, "gc.enable()", repeat=repeats, number=1))


if __name__ == "__main__":
    main()
