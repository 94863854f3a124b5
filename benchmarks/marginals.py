"""All marginals, with new evidence on half the leaves each call, beside the peers.

Each engine runs in a process of its own, and its answers are compared with bnlang's.
"""

import gc
import signal
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
from contenders import load_engine
from harness import (
    Failure,
    isolated,
    peak_megabytes,
    print_header,
    print_ratios,
    print_row,
    seconds_per_call,
    timed,
)
from networks import Evidence, Tables, evidence_sets, find_networks, parser_for, tables_of

import bnlang

PEERS = {
    "pyagrum": ("LazyPropagation", "ShaferShenoyInference"),
    "ck": ("FE_BEST_JOINTREE",),  # its default
    "pgmpy": ("pgmpy",),
}
# That default finds a total weight of zero on some networks, such as alarm.
STAND_INS = {"FE_BEST_JOINTREE": "FE_MIN_FILL"}
TITLES = {"bnlang": "bnlang", "pyagrum": "pyAgrum", "ck": "compiled-knowledge", "pgmpy": "pgmpy"}
CHECKED_CALLS = 4
TOLERANCE = 1e-9


class Measure(NamedTuple):
    first: float  # seconds from the loaded network to the first answer
    second: float  # and for the next, which is when bnlang compiles
    repeated: float
    read_out: float | None  # a call, and then every variable's dict of states
    megabytes: float
    answers: list[Any]


def measure(name: str, tables: Tables, cases: list[Evidence], patience: int, seconds: float) -> Any:
    start = load_engine(name, tables)
    gc.collect()
    signal.signal(signal.SIGALRM, signal.SIG_DFL)  # ends even a call that is deep in C++
    signal.alarm(patience)
    starting, (solve, flatten) = timed(start)
    times, answers = [], []
    while len(times) < CHECKED_CALLS and sum(times) < patience / 6:
        took, outcome = timed(solve, cases[len(times)])
        signal.alarm(0)
        times.append(took)
        answers.append(flatten(outcome))
    is_slow = len(times) < CHECKED_CALLS and name != "bnlang"
    if name == "bnlang":  # until some evidence is new, it only remembers its first answer
        for case in [{}, *cases]:
            solve(case)
    repeated = min(times) if is_slow else seconds_per_call(solve, cases, seconds)
    read_out = None
    if name == "bnlang":
        read_out = seconds_per_call(lambda case: dict(solve(case).items()), cases, seconds / 2)
    return Measure(
        starting + times[0], times[1 % len(times)], repeated, read_out, peak_megabytes(), answers
    )


def contest(model: bnlang.Model, peers: list[str], patience: int, seconds: float) -> dict[str, Any]:
    job = (tables_of(model), evidence_sets(model, 50), patience, seconds)
    ours = isolated(600, measure, "bnlang", *job)
    found = {"bnlang": ours}
    for peer in peers:
        tries = [checked(engine, job, ours) for engine in PEERS[peer]]
        done = [each for each in tries if isinstance(each, Measure)]
        found[peer] = min(done, key=lambda each: each.repeated, default=tries[0])
    return found


def checked(engine: str, job: tuple[Any, ...], ours: Measure) -> Any:
    tables, cases, patience, seconds = job
    patience //= 4 if engine == "pgmpy" else 1  # or its timeouts would take most of the run
    theirs = isolated(4 * patience, measure, engine, tables, cases, patience, seconds)
    if isinstance(theirs, Failure):
        return theirs
    pairs = zip(theirs.answers, ours.answers)
    if all(np.allclose(one, other, rtol=0, atol=TOLERANCE) for one, other in pairs):
        return theirs
    return checked(STAND_INS[engine], job, ours) if engine in STAND_INS else Failure("differs")


def field(found: Any, name: str, scale: float = 1000) -> Any:
    return found if isinstance(found, Failure) else getattr(found, name) * scale


def ratio(found: dict[str, Any], peer: str, name: str, ours: str | None = None) -> float | None:
    if isinstance(found[peer], Failure):
        return None
    return float(getattr(found[peer], name) / getattr(found["bnlang"], ours or name))


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--peers", nargs="*", choices=PEERS, help="default: those installed")
    parser.add_argument("--patience", type=int, default=60, help="seconds to a first answer")
    parser.add_argument("--seconds", type=float, default=1, help="of repeated calls")
    arguments = parser.parse_args()
    peers = list(filter(find_spec, PEERS)) if arguments.peers is None else arguments.peers
    titles, rows = [TITLES[name] for name in ("bnlang", *peers)], {}
    print_header(
        "Repeated call, ms", *titles, "bnlang, read out", *(f"{t} / bnlang" for t in titles[1:])
    )
    for name, path in find_networks(arguments).items():
        rows[name] = found = contest(
            bnlang.load(path), peers, arguments.patience, arguments.seconds
        )
        times = [field(each, "repeated") for each in found.values()]
        ratios = [ratio(found, peer, "repeated") for peer in peers]
        print_row(name, *times, field(found["bnlang"], "read_out"), *ratios)
    print_header("First answer, ms", *titles, "bnlang, second", *(f"{t}, MB" for t in titles))
    for name, found in rows.items():
        times = [field(each, "first") for each in found.values()]
        sizes = [None if isinstance(each, Failure) else each.megabytes for each in found.values()]
        print_row(name, *times, field(found["bnlang"], "second"), *sizes)
    for peer in peers:
        for title, *names in (
            ("repeated", "repeated"),
            ("repeated, and read out", "repeated", "read_out"),
            ("first answer", "first"),
        ):
            ratios = [(ratio(found, peer, *names), name) for name, found in rows.items()]
            print_ratios(f"{TITLES[peer]} / bnlang, {title}", [r for r in ratios if r[0]])


if __name__ == "__main__":
    main()
