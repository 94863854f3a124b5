"""Whole processes: `bnlang run`, beside a pyAgrum script that loads a network and solves it."""

import gzip
import json
import sys
import tempfile
from pathlib import Path

from harness import Process, bnlang_command, print_header, print_row, whole_process
from networks import find_networks, parser_for

REPEATS = 5
SCRIPT = """
import json, sys, pyagrum
network = pyagrum.loadBN(sys.argv[1])
engine = pyagrum.LazyPropagation(network)
engine.makeInference()
print(json.dumps({name: engine.posterior(name).tolist() for name in network.names()}))
"""


def check(ours: Process, theirs: Process) -> None:
    """pyAgrum reads single precision, and leaves rows that are off by rounding as they are."""
    marginals = json.loads(ours.output)["results"][0]["marginals"]
    for name, values in json.loads(theirs.output).items():
        assert all(abs(p - q) < 1e-4 for p, q in zip(marginals[name].values(), values)), name


def measure(name: str, bif: Path) -> None:
    converted = bif.with_suffix(".bn")
    bnlang_command("convert", bif, converted)
    rounds = [
        (
            bnlang_command("run", bif, "--json"),
            bnlang_command("run", converted, "--json"),
            whole_process(sys.executable, "-c", SCRIPT, bif),
        )
        for _ in range(REPEATS)
    ]
    from_bif, from_bn, peer = map(min, zip(*rounds))
    check(from_bif, peer)
    check(from_bn, peer)
    times = (from_bif.seconds, from_bn.seconds)
    print_row(name, *times, peer.seconds, *(each / peer.seconds for each in times))


def print_other_commands(scratch: Path) -> None:
    rows, copy = scratch / "rows.csv", scratch / "copy.bn"
    print_header("Command, on `std.asia`", "s", "MB")
    for command, *more in (
        ("run",),
        ("check",),
        ("explain", "--trace"),
        ("convert", copy),
        ("draw", "-o", scratch / "asia.svg"),
        ("sample", "-n", 1000, "--seed", 1, "-o", rows),
        ("predict", rows, "--target", "Cancer"),
        ("fit", rows, "--update", 10, "-o", copy),
    ):
        best = min(bnlang_command(command, "std.asia", *more) for _ in range(REPEATS))
        print_row(f"`{command}`", best.seconds, best.megabytes)
    print_row("`fmt`", *min(bnlang_command("fmt", copy) for _ in range(REPEATS))[:2])


def main(scratch: Path) -> None:
    arguments = parser_for(__doc__).parse_args()
    print_header("Network", "BIF, s", "`.bn`, s", "pyAgrum, s", "BIF / pyAgrum", "`.bn` / pyAgrum")
    for name, path in find_networks(
        arguments, "asia", "alarm", "hepar2", "diabetes", "munin"
    ).items():
        bif, content = scratch / f"{name}.bif", path.read_bytes()
        bif.write_bytes(gzip.decompress(content) if path.suffix == ".gz" else content)
        measure(name, bif)
    print_other_commands(scratch)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
