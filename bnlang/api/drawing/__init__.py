"""Pictures of a network with its posteriors, and of its junction tree."""

from bnlang.api.drawing.drawing import Drawing, check_destination
from bnlang.api.drawing.pictures import draw, notebook_bundle

__all__ = ["Drawing", "check_destination", "draw", "notebook_bundle"]
