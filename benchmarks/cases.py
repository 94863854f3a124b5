"""Tables of cases with a fifth of their cells blank: `predict` and EM, beside pyAgrum."""

import argparse
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from contenders import pyagrum_network
from harness import best_of, bnlang_command, isolated, print_header, print_row, timed
from networks import find_networks, leaves_of, parser_for, tables_of

import bnlang

ROWS, PEER_ROWS, FILE_ROWS, EM_ROWS = 1_000_000, 1_000, 10_000_000, 5_000


def with_gaps(model: bnlang.Model, count: int, seed: int = 0) -> pa.Table:
    """Columns of plain text, as a file would give them."""
    table, rng = model.sample(count, seed=seed), np.random.default_rng(seed)
    columns = [pc.if_else(rng.random(count) < 0.2, None, c.cast(pa.string())) for c in table]
    return pa.Table.from_arrays(columns, table.column_names)


def target_of(model: bnlang.Model) -> str:
    inner = sorted(model.variables.keys() - leaves_of(model))
    return inner[len(inner) // 2]


def peer_predictions(model: bnlang.Model, rows: list[dict[str, Any]], target: str) -> Any:
    import pyagrum

    network = pyagrum_network(tables_of(model))
    engine = pyagrum.LazyPropagation(network)
    engine.addTarget(target)

    def predict(row: dict[str, Any]) -> list[float]:
        engine.setEvidence({name: s for name, s in row.items() if s and name != target})
        return engine.posterior(target).tolist()

    return timed(lambda: list(map(predict, rows)))


def predict(arguments: argparse.Namespace) -> None:
    print_header("`predict`, rows a second", "Arrow", "pandas", "pyAgrum", "Arrow / pyAgrum")
    for name, path in find_networks(arguments, "alarm", "hepar2", "hailfinder").items():
        model = bnlang.load(path)
        table, target = with_gaps(model, ROWS), target_of(model)
        ours = [
            ROWS / best_of(3, partial(model.predict, t, [target]))
            for t in (table, table.to_pandas())
        ]
        head = table.slice(0, PEER_ROWS)
        seconds, expected = peer_predictions(model, head.to_pylist(), target)
        found = model.predict(head, [target]).columns[len(head.columns) : -1]
        np.testing.assert_allclose(np.transpose(found), expected, atol=1e-9)
        print_row(name, *ours, PEER_ROWS / seconds, ours[0] * seconds / PEER_ROWS)


def write_cases(model_path: Path, file: Path) -> float:
    """Returns the rate of `predict` in memory."""
    model = bnlang.load(model_path)
    table = with_gaps(model, ROWS)
    plain = pyarrow.csv.WriteOptions(quoting_style="none")
    with pyarrow.csv.CSVWriter(file, table.schema, write_options=plain) as writer:
        for seed in range(FILE_ROWS // ROWS):
            writer.write(with_gaps(model, ROWS, seed))
    return ROWS / best_of(3, partial(model.predict, table, [target_of(model)]))


def predict_a_file(path: Path, scratch: Path) -> None:
    file, target = scratch / "cases.csv", target_of(bnlang.load(path))
    in_memory = isolated(600, write_cases, path, file)
    run = bnlang_command("predict", path, file, "--target", target, "-o", scratch / "out.csv")
    rate = FILE_ROWS / run.seconds
    print_header(
        "`bnlang predict`", "File, MB", "s", "Peak MB", "Rows a second", "Of the rate in memory"
    )
    size = file.stat().st_size / 1e6
    print_row(f"{FILE_ROWS:,} rows", size, run.seconds, run.megabytes, rate, rate / in_memory)


def unlearnt(model: bnlang.Model) -> bnlang.Model:
    def listed(names: Any) -> str:
        return ", ".join(f'"{name}"' for name in names)

    return bnlang.compile(
        "\n".join(
            f'var "{name}": {{{listed(v.states)}}} {"|" * bool(v.parents)} {listed(v.parents)} ~ ?'
            for name, v in model.variables.items()
        )
    )


def peer_iteration(model: bnlang.Model, table: pa.Table) -> float:
    import pyagrum

    network = pyagrum_network(tables_of(model))
    learner = pyagrum.BNLearner(table.to_pandas().fillna("?"), network, ["?"])
    learner.useSmoothingPrior(1)
    learner.useEM(1e-12)
    learner.EMsetMaxIter(1)
    seconds, _ = timed(learner.learnParameters, network.dag())
    return seconds / learner.EMnbrIterations()


def worst_deviation(model: bnlang.Model, fitted: bnlang.Model, rows: int) -> tuple[float, float]:
    """Of the entries that 30 cases are expected to show, in the standard errors of counting."""
    deviations = []
    for name, variable in model.variables.items():
        family = ", ".join(f'"{member}"' for member in (*variable.parents, name))
        true, found = model.table(name).array, fitted.table(name).array
        joint = np.reshape(
            [row["p"] for row in model.query(f"P({family})").to_dict()["rows"]], true.shape
        )
        shown = rows * 0.8**true.ndim * joint.sum(axis=-1, keepdims=True) * np.ones(true.shape)
        variance = true * (1 - true)
        is_known = shown * variance >= 30
        deviations += list((found - true)[is_known] * np.sqrt(shown[is_known] / variance[is_known]))
    return float(np.sqrt(np.mean(np.square(deviations)))), float(np.abs(deviations).max())


def fit(path: Path) -> None:
    model = bnlang.load(path)
    blank, table = unlearnt(model), with_gaps(model, EM_ROWS)
    blank.fit(table, iterations=1)
    seconds, fitted = timed(blank.fit, table, iterations=20, tolerance=1e-300)
    ours, theirs = seconds / fitted.report.iterations, peer_iteration(model, table)
    print_header("EM", "bnlang, ms", "pyAgrum, ms", "Ratio")
    print_row(f"an iteration on {EM_ROWS:,} rows", 1000 * ours, 1000 * theirs, theirs / ours)
    seconds, fitted = timed(blank.fit, with_gaps(model, 200_000))
    print_header("EM", "s", "Iterations", "Typical error, in standard errors", "Largest")
    print_row(
        "200,000 rows", seconds, fitted.report.iterations, *worst_deviation(model, fitted, 200_000)
    )


def main(scratch: Path) -> None:
    arguments = parser_for(__doc__).parse_args()
    first = next(iter(find_networks(arguments, "alarm").values()))
    predict_a_file(first, scratch)  # while this process is still small: a child's peak counts it
    predict(arguments)
    fit(first)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
