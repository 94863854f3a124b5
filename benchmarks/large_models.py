"""Large generated models, compiled and answered, and how time and memory grow with size."""

import tempfile
from pathlib import Path

import generated
from harness import (
    Process,
    bnlang_command,
    isolated,
    peak_megabytes,
    print_header,
    print_row,
    timed,
)

import bnlang

MODELS = {
    "hidden Markov model, 10,000 steps": generated.hidden_markov(10_000),
    "diagnosis, 200 faults and 400 findings": generated.diagnosis(200),
    "chain of 100,000": generated.chain(100_000),
    "star of 2,000": generated.star(2_000),
    "grid of 45 × 45": generated.grid(45, 45),
}
GROWING = (generated.chain, generated.star, generated.ladder, generated.hidden_markov)


def measure(text: str) -> tuple[object, ...]:
    compiling, model = timed(bnlang.compile, text)
    answering, [result] = timed(model.run)
    return result.method, compiling, answering, peak_megabytes()


def print_growth(title: str, small: Process, large: Process) -> None:
    times = (small.seconds, large.seconds, large.seconds / small.seconds)
    print_row(title, *times, small.megabytes, large.megabytes, large.megabytes / small.megabytes)


def main(scratch: Path) -> None:
    print_header("In Python", "Method", "Compile, s", "Answer, s", "MB")
    for title, text in MODELS.items():
        print_row(title, *isolated(120, measure, text))
    print_header("As a process", "Small, s", "Large, s", "Ratio", "Small, MB", "Large, MB", "Ratio")
    for make in GROWING:
        runs = []
        for size in (10_000, 100_000):
            (scratch / "model.bn").write_text(make(size))
            runs.append(bnlang_command("run", scratch / "model.bn")._replace(output=""))
        print_growth(f"`run`, {make.__name__.replace('_', ' ')} of 10,000 and 100,000", *runs)
    files = {count: scratch / f"{count}.csv" for count in (10**6, 10**7)}
    sizes = "1 and 10 million"
    runs = [
        bnlang_command("sample", "std.asia", "-n", n, "--seed", 1, "-o", files[n]) for n in files
    ]
    print_growth(f"`sample`, {sizes} rows", *runs)
    predict = ("--target", "Cancer", "-o", scratch / "out.csv")
    runs = [bnlang_command("predict", "std.asia", file, *predict) for file in files.values()]
    print_growth(f"`predict`, {sizes} rows", *runs)
    fit = ("--update", 10, "-o", scratch / "fitted.bn")
    runs = [bnlang_command("fit", "std.asia", file, *fit) for file in files.values()]
    print_growth(f"`fit`, {sizes} rows", *runs)
    weighting = ("-q", "marginals(* | Xray)", "--method", "likelihood_weighting", "--samples")
    runs = [bnlang_command("run", "std.asia", *weighting, 10 * count) for count in files]
    print_growth("`run`, 10 and 100 million samples", *runs)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
