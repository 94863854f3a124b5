"""What an editor asks of the compiler: what a word means, what fits a place, how to rename."""

from bnlang.compiler.survey.entities import Occurrence
from bnlang.compiler.survey.renaming import check_renamable, plan_renaming
from bnlang.compiler.survey.suggestions import Suggestion, suggestions_at
from bnlang.compiler.survey.survey import Draft, Survey

__all__ = [
    "Draft",
    "Occurrence",
    "Suggestion",
    "Survey",
    "check_renamable",
    "plan_renaming",
    "suggestions_at",
]
