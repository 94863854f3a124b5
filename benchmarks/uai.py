"""`bnlang run` on a folder of UAI instances, against published marginals where there are some.

NAME.uai or NAME.uai.gz may have NAME.uai.evid and NAME.uai.MAR beside it.
"""

import argparse
import json
import subprocess
from pathlib import Path

import numpy as np
from harness import bnlang_command, print_header, print_row


def published(path: Path) -> list[np.ndarray]:
    """After a title and a count, each marginal is its length and then its numbers."""
    numbers = iter(path.read_text().split()[2:])
    return [np.array([float(next(numbers)) for _ in range(int(size))]) for size in numbers]


def errors(marginals: dict[str, dict[str, float]], path: Path) -> tuple[float, float]:
    """The largest difference, and the mean Hellinger distance."""
    pairs = [
        (np.array([*m.values()]), p)
        for m, p in zip(marginals.values(), published(path), strict=True)
    ]
    distances = [np.linalg.norm(np.sqrt(p) - np.sqrt(q)) / np.sqrt(2) for p, q in pairs]
    return float(max(np.abs(p - q).max() for p, q in pairs)), float(np.mean(distances))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--starting", default="", help="only the names that start so")
    parser.add_argument("--time", type=float, default=30)
    arguments = parser.parse_args()
    print_header("Instance", "Method", "s", "MB", "Largest error", "Hellinger", "Largest ±")
    pattern = f"{arguments.starting}*.uai"
    for path in sorted([*arguments.folder.glob(pattern), *arguments.folder.glob(f"{pattern}.gz")]):
        name = path.name.partition(".uai")[0]
        evidence, answers = (path.with_name(f"{name}.uai.{ending}") for ending in ("evid", "MAR"))
        given = ("--evidence", evidence) if evidence.exists() else ()
        try:
            run = bnlang_command("run", path, "--json", "--time", arguments.time, *given)
        except subprocess.CalledProcessError:
            print_row(name, "refused")
            continue
        [result] = json.loads(run.output)["results"]
        gaps = errors(result["marginals"], answers) if answers.exists() else (None, None)
        doubt = max((max(e.values()) for e in result.get("stderr", {}).values()), default=None)
        print_row(name, result["method"], run.seconds, run.megabytes, *gaps, doubt)


if __name__ == "__main__":
    main()
