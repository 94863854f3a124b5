"""Writes the rows that a table lacks, as an edit that an editor can offer."""

import re

import numpy as np

from bnlang.compiler.tables.distributions import Target
from bnlang.compiler.values.grid import Grid, States
from bnlang.compiler.values.types import Mask
from bnlang.diagnostics import Span
from bnlang.diagnostics.errors import Fix
from bnlang.syntax.printer.layout import INDENT, aligned_patterns
from bnlang.syntax.recovery import indent_at
from bnlang.syntax.spelling import quoted, spelt_state

_MOST_ROWS = 500
_BINDING = re.compile(r"\b(?:param|for) +(\w+)|\btemplate +\w+ *\(([^()]*)")


def insertion_of_rows(grid: Grid, is_open: Mask, braces: Span, target: Target | None) -> Fix:
    """Each outcome is a marked placeholder, since only the author knows the numbers."""
    text = braces.source.text
    if (count := int(is_open.sum())) > _MOST_ROWS:
        title, patterns = f"Insert an `else` row for the {count:,} missing cases", [["else"]]
    else:
        title = f"Insert the {count} missing rows" if count > 1 else "Insert the missing row"
        patterns = _patterns(grid, is_open, text)
    margin = text[text.rfind("\n", 0, braces.start) + 1 :][: indent_at(text, braces.start)]
    ending = f"{_placeholder(target)}  # TODO"
    rows = "".join(f"\n{margin}{INDENT}{head}{ending}" for head in aligned_patterns(patterns))
    end_of_rows = braces.start + len(braces.text[:-1].rstrip())
    return Fix(title, Span(braces.source, end_of_rows, braces.end - 1), f"{rows}\n{margin}")


def _patterns(grid: Grid, is_open: Mask, text: str) -> list[list[str]]:
    # Quotes never do harm, so a word gets them if it is bound anywhere in the file.
    bound = set(re.findall(r"\w+", " ".join(map("".join, _BINDING.findall(text)))))
    domains = [grid.domains[slot] for slot in grid.scope]
    states = [domain.type.states for domain in domains if isinstance(domain, States)]
    cases = ([own[i] for own, i in zip(states, cell)] for cell in np.argwhere(is_open).tolist())
    return [[quoted(s) if s in bound else spelt_state(s) for s in case] for case in cases]


def _placeholder(target: Target | None) -> str:
    if target is None:
        return "1"
    if target.type.is_bool:
        return "0.5"
    if target.type.has_state("uniform"):
        return f"weights(1 for _i in 1..{target.type.size})"
    return "uniform"
