"""Reads the evidence that `--evidence` names."""

from pathlib import Path

from bnlang.api.model import Model
from bnlang.formats import read_uai_evidence


def read_evidence(path: str, model: Model) -> dict[str, str]:
    return read_uai_evidence(Path(path))
