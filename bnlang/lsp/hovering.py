"""The card that is shown for the word under the pointer."""

import re
from collections.abc import Sequence
from textwrap import dedent

from lsprotocol import types

from bnlang import Error, Model
from bnlang.compiler.binding.symbols import VariableSymbol
from bnlang.compiler.queries import Ask, Query
from bnlang.compiler.survey import Occurrence, Survey
from bnlang.diagnostics import listed, printable
from bnlang.lsp.documents import Desk
from bnlang.lsp.words import survey_for
from bnlang.network.questions import Marginals

_CHEAP_SECONDS = 0.1
_CHEAP_BYTES = 100_000_000
_MOST_VARIABLES = 20_000  # past which planning alone is not cheap
_MOST_LINES = 12


def hover(desk: Desk, params: types.HoverParams) -> types.Hover | None:
    survey = survey_for(desk, params.position)
    found = survey.occurrence_at(desk.current.offset(params.position))
    if not found or not (lines := _card(survey, found)):
        return None
    # Inside a fence longer than any in it, a name stays text.
    text = "\n".join(map(printable, lines))
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    content = types.MarkupContent(types.MarkupKind.Markdown, f"{fence}text\n{text}\n{fence}")
    return types.Hover(content, desk.current.range(found.word.span.start, found.word.span.end))


def _card(survey: Survey, found: Occurrence) -> list[str]:
    if variables := survey.variables_of(found):
        return _variable_card(survey, variables)
    owners = survey.findings.owners_of(found.word)
    if holders := [owner for owner, of in owners.items() if of.has_state(found.word.text)]:
        return [f"state {found.word.text} of {listed(holders)}"]
    if not found.entities:
        return []
    entity = found.entities[0]
    title = f"{entity.role} {found.word.text}"
    if entity.role in ("state", "file"):
        return [title]
    statement = entity.statement
    lines = dedent(" " * (statement.column - 1) + statement.text).splitlines()
    return [title, "", *lines[:_MOST_LINES], *["..."] * (len(lines) > _MOST_LINES)]


def _variable_card(survey: Survey, variables: Sequence[VariableSymbol]) -> list[str]:
    """Of a word that names several variables, the first stands for them all."""
    variable, others = variables[0], [each.name for each in variables[1:]]
    lines = [f"variable {variable.name}"]
    if others:
        lines.append(f"also:    {listed(others) if len(others) < 4 else _ends(others)}")
    if variable.type is None:
        return lines
    states = [str(state) for state in variable.type.members[:_MOST_LINES]]
    hidden = variable.type.size - len(states)
    more = [f"... and {hidden:,} more"] * (hidden > 0)
    lines.append(f"states:  {', '.join(states + more)}")
    lines.append(f"parents: {listed(variable.parents) if variable.parents else 'none'}")
    if prior := _cheap_prior(survey, variable):
        width = max(map(len, states))
        rows = [f"  {state.ljust(width)}  {_chance(prior[state])}" for state in states]
        lines += ["prior:", *rows, *(f"  {line}" for line in more)]
    return lines


def _ends(names: Sequence[str]) -> str:
    return f"{names[0]}, ..., {names[-1]}"


def _chance(p: float) -> str:
    return f"{p:.4f}" if p == 0 or p >= 0.001 else f"{p:.2e}"


def _cheap_prior(survey: Survey, variable: VariableSymbol) -> dict[str, float] | None:
    """Exact, or not at all."""
    program = survey.program
    if program is None or len(program.network.variables) > _MOST_VARIABLES:
        return None
    model = Model(program)
    query = Query("prior", Ask(Marginals(program.network, (variable.position,)), None))
    budget = {"method": "exact", "time": _CHEAP_SECONDS, "memory": _CHEAP_BYTES}
    try:
        if model.plan(query, None, **budget).seconds > _CHEAP_SECONDS:
            return None
        return dict(model.query(query, None, **budget)[variable.name])
    except Error:  # too costly, or a table is still to be learnt
        return None
