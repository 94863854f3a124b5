"""What the benchmarks share: timing, a process of its own for each contender, and tables."""

import multiprocessing
import os
import resource
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

MOST_BYTES = 14 * 10**9


class Failure(NamedTuple):
    """Why a contender gave no answer."""

    reason: str


def isolated(seconds: float, work: Callable[..., Any], *arguments: Any) -> Any:
    """The outcome of `work` in a fresh process, or a `Failure`."""
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_serve, args=(sender, work, arguments))
    child.start()
    sender.close()
    try:
        return receiver.recv() if receiver.poll(seconds) else Failure("too slow")
    except EOFError:
        child.join()
        return Failure("too slow" if child.exitcode == -signal.SIGALRM else "crashed")
    finally:
        child.kill()
        child.join()


def _serve(sender: Any, work: Callable[..., Any], arguments: Sequence[Any]) -> None:
    resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
    try:
        sender.send(work(*arguments))
    except MemoryError:
        sender.send(Failure("no memory"))
    except Exception as error:
        print(f"{work.__name__}: {error!r}"[:300], file=sys.stderr)
        sender.send(Failure("no memory" if "alloc" in str(error) else "failed"))


def peak_megabytes() -> float:
    """Of this process. Unlike `getrusage`, this does not inherit the parent's peak."""
    with open("/proc/self/status") as status:  # noqa: PTH123
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1000


def timed(work: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[float, Any]:
    start = time.perf_counter()
    outcome = work(*arguments, **options)
    return time.perf_counter() - start, outcome


def best_of(repeats: int, work: Callable[[], Any]) -> float:
    return min(timed(work)[0] for _ in range(repeats))


def seconds_per_call(work: Callable[[Any], Any], inputs: Sequence[Any], seconds: float) -> float:
    """The median over passes through the inputs. A slow contender is stopped within a pass."""
    passes, deadline = [], time.perf_counter() + seconds
    while not passes or time.perf_counter() < deadline:
        start, done = time.perf_counter(), 0
        for item in inputs:
            work(item)
            done += 1
            if not passes and time.perf_counter() > deadline:
                break
        passes.append((time.perf_counter() - start) / done)
    return statistics.median(passes)


class Process(NamedTuple):
    seconds: float
    megabytes: float
    output: str


def whole_process(*command: object) -> Process:
    """Runs a command to its end. The peak is at least this process's own size."""
    start = time.perf_counter()
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as child:
        assert child.stdout is not None
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, str(command))
    return Process(time.perf_counter() - start, usage.ru_maxrss / 1000, output)


def bnlang_command(*arguments: object) -> Process:
    return whole_process(sys.executable, "-m", "bnlang", *arguments)


def print_header(*titles: str) -> None:
    print(f"\n| {' | '.join(titles)} |\n|---{'|--:' * (len(titles) - 1)}|", flush=True)


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(_cell, cells))} |", flush=True)


def _cell(value: object) -> str:
    if isinstance(value, Failure):
        return value.reason
    if isinstance(value, int) or (isinstance(value, float) and value >= 100):
        return f"{value:,.0f}"
    if isinstance(value, float):
        return f"{value:.3g}" if value >= 1e-4 else f"{value:.0e}" if value else "0"
    return "" if value is None else str(value)


def print_ratios(title: str, ratios: Iterable[tuple[float, str]]) -> None:
    """Each ratio comes with the name of its network."""
    if found := sorted(ratios):
        mean = statistics.geometric_mean(ratio for ratio, _ in found)
        least, name = found[0]
        print(f"\n{title}: geometric mean {_cell(mean)} over {len(found)} networks, ", end="")
        print(f"least {_cell(least)} ({name})")
