"""Which format a file's name stands for."""

from pathlib import Path

# Each format is named after its module in this package.
FORMAT_BY_ENDING = {
    ".bn": "bn",
    ".bif": "bif",
    ".xmlbif": "xmlbif",
    ".bifxml": "xmlbif",
    ".xml": "xmlbif",
    ".net": "net",
    ".hugin": "net",
    ".oobn": "net",
    ".xdsl": "xdsl",
    ".dsc": "dsc",
    ".dne": "dne",
    ".dnet": "dne",
    ".uai": "uai",
}


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def format_of(path: Path) -> str | None:
    """The format that the ending names, in any letter case and with or without `.gz`."""
    return FORMAT_BY_ENDING.get(Path(path.name.lower().removesuffix(".gz")).suffix)


def is_foreign(path: Path) -> bool:
    """Whether `path` is named like a file of another tool, which `read_network` reads."""
    return format_of(path) not in (None, "bn")


def is_directed_format(path: Path) -> bool:
    """Whether the format that `path` names can hold Bayesian networks only."""
    return format_of(path) not in (None, "bn", "uai")
