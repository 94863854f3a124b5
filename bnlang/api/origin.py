"""What a model remembers of where it came from, so that it can be saved as its own text."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from bnlang.compiler import UnknownTable


@dataclass(frozen=True)
class Origin:
    folder: Path | None = None  # that the text's imports start from
    params: Mapping[str, object] = field(default_factory=dict)
    learnt: tuple[UnknownTable, ...] = ()  # the places in the text that fitting has outdated
