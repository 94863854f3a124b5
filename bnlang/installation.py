"""The version, and where this installation keeps its files."""

from pathlib import Path

VERSION = "0.1.0"

# A wheel carries the data folders inside the package; a checkout has them beside it.
_PACKAGE = Path(__file__).parent
_DATA = _PACKAGE if (_PACKAGE / "grammar").is_dir() else _PACKAGE.parent

GRAMMAR_FOLDER = _DATA / "grammar"
STDLIB_FOLDER = _DATA / "stdlib_models"
