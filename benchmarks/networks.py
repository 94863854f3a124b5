"""Finds the networks to measure, and draws evidence for them."""

import argparse
import random
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import bnlang

Evidence = dict[str, str]
Tables = dict[str, dict[str, Any]]  # as `bnlang.from_tables` takes them


def parser_for(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", nargs="?", type=Path, help="default: the networks in pgmpy")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="measure only these networks")
    return parser


def find_networks(arguments: argparse.Namespace, *defaults: str) -> dict[str, Path]:
    """The BIF files by name, smallest first. `defaults` are picked if no folder is given."""
    folder = arguments.folder or _pgmpy_folder()
    paths = sorted([*folder.glob("*.bif"), *folder.glob("*.bif.gz")], key=_size)
    found = {path.name.partition(".")[0]: path for path in paths}
    if names := arguments.only or (() if arguments.folder else defaults):
        found = {name: found[name] for name in names if name in found}
    if not found:
        raise SystemExit(f"found no such BIF files in {folder}")
    return found


def _size(path: Path) -> int:
    return path.stat().st_size


def _pgmpy_folder() -> Path:
    """Found without importing pgmpy, which takes seconds."""
    spec = find_spec("pgmpy")
    if not (spec and spec.origin):
        raise SystemExit('give a folder of BIF files, or install pgmpy: pip install ".[benchmark]"')
    return Path(spec.origin).parent / "utils" / "example_models"


def tables_of(model: bnlang.Model) -> Tables:
    """Every contender gets these, so that all work on the same doubles."""
    return {
        name: {"states": v.states, "parents": v.parents, "table": model.table(name).array}
        for name, v in model.variables.items()
    }


def leaves_of(model: bnlang.Model) -> list[str]:
    parents = {parent for variable in model.variables.values() for parent in variable.parents}
    return [name for name in model.variables if name not in parents]


def evidence_sets(model: bnlang.Model, count: int, seed: int = 0) -> list[Evidence]:
    """Each is a new half of the leaves, in the states of a new draw from the model."""
    leaves, rng = leaves_of(model), random.Random(seed)
    rows = model.sample(count, seed=seed).select(leaves).to_pylist()
    return [{name: row[name] for name in rng.sample(leaves, -(-len(leaves) // 2))} for row in rows]
