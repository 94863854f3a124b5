"""Loading each network as BIF and as converted `.bn`, beside pyAgrum's BIF reader.

Each time is the best of five, in a warm process, on an unzipped file.
"""

import tempfile
from functools import partial
from pathlib import Path

import pyagrum
from harness import best_of, print_header, print_row
from networks import find_networks, parser_for

import bnlang
from bnlang.formats.files import read_bytes

LARGEST = ("diabetes", "mildew", "barley", "pathfinder", "munin", "munin4")


def measure(name: str, path: Path, scratch: Path) -> None:
    bif, converted = scratch / "network.bif", scratch / "network.bn"
    size = bif.write_bytes(read_bytes(path))
    bnlang.load(bif).save(converted)
    ours = [1000 * best_of(5, partial(bnlang.load, file)) for file in (bif, converted)]
    try:
        peer = 1000 * best_of(5, partial(pyagrum.loadBN, str(bif)))
    except pyagrum.GumException:
        print_row(name, size / 1e6, *ours, "refused")
    else:
        print_row(name, size / 1e6, *ours, peer, *(each / peer for each in ours))


def main(scratch: Path) -> None:
    ratios = ("BIF / pyAgrum", "`.bn` / pyAgrum")
    print_header("Network", "MB", "BIF, ms", "`.bn`, ms", "pyAgrum, ms", *ratios)
    for name, path in find_networks(parser_for(__doc__).parse_args(), *LARGEST).items():
        measure(name, path, scratch)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
