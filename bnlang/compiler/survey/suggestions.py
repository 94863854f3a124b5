"""What fits at the cursor: a marker is put there, the line is finished, and the compiler asked."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from bnlang.compiler.binding.functions import FUNCTIONS, GATES
from bnlang.compiler.survey.entities import LOCAL_ROLES, Entity, Occurrence, Place
from bnlang.compiler.survey.survey import Draft, Survey
from bnlang.compiler.values.types import Type
from bnlang.diagnostics import Source
from bnlang.syntax import parse, tree
from bnlang.syntax.spelling import QUOTED, STATEMENT_WORDS, quoted, spelt_name, spelt_state
from bnlang.syntax.tokens import CLOSERS, OPENERS

_MARKER = "\u01c2cursor"  # a name, but not ASCII, so that its row is never read in bulk
_SECONDS = 1.0
_MOST_STATES = 1000
_PIECE = re.compile(rf'{QUOTED}|"[^"]*$|#.*|\w+|\S')
_REST_OF_WORD = re.compile(r"\w*")
_REST_OF_QUOTED = re.compile(r'(?:[^"\n]*")?')
_FIRST_KEY = re.compile(
    rf"(?:~|->|\b(?:then|else)|\b(?:likelihood|jeffrey)\([^()]*,)\s*\{{\s*{_MARKER}"
)
_HOLDERS = ("template instance", "import")
_ROLES_BY_PLACE = {
    Place.TYPE: ("type", "param", *_HOLDERS, *LOCAL_ROLES),
    Place.HEADER: ("variable", *_HOLDERS, *LOCAL_ROLES),
    Place.PATTERN: LOCAL_ROLES,
    Place.KEY: ("loop variable",),
    Place.INDEX: ("param", *LOCAL_ROLES),
}
_WORDS_BY_PLACE = {
    Place.TYPE: {"bool": "type", "bins": "function"},
    Place.VALUE: dict.fromkeys(FUNCTIONS, "function")
    | dict.fromkeys(("uniform", *GATES), "keyword"),
}


class Suggestion(NamedTuple):
    text: str  # as it must be written
    role: str
    owner: str = ""  # of a state


def suggestions_at(draft: Draft, offset: int) -> tuple[int, int, list[Suggestion]]:
    """The stretch of text to replace, and what could take its place, the likeliest first."""
    start, end = _word_around(draft.text, offset)
    typed = draft.text[start:offset]
    return start, end if typed[:1] == '"' else offset, _suggestions(draft, start, end, typed)


def _suggestions(draft: Draft, start: int, end: int, typed: str) -> list[Suggestion]:
    text = draft.text
    if typed.startswith("#") or typed[:1].isdigit():
        return []
    for mended in _mended_texts(text[:start] + _MARKER, text[end:]):
        statements = parse(Source("", mended), bulk=True).statements
        if not any(span.start <= start < span.end for span in tree.broken_spans(statements)):
            survey = Survey(draft._replace(text=mended), bulk=True, seconds=_SECONDS)
            marker = survey.occurrence_at(start + 1)
            return _fitting(marker, survey, typed.lstrip('"')) if marker else []
    if text[text.rfind("\n", 0, start) + 1 : start].strip():
        return []
    return [Suggestion(word, "keyword") for word in (*STATEMENT_WORDS, "for")]


def _word_around(text: str, offset: int) -> tuple[int, int]:
    """Of a word, a quoted name or a comment; else an empty stretch."""
    pieces = list(_PIECE.finditer(text, text.rfind("\n", 0, offset) + 1, offset))
    last = pieces[-1] if pieces and pieces[-1].end() == offset else None
    start = last.start() if last and re.match(r'[\w"#]', last[0]) else offset
    is_in_quotes = text[start:offset].count('"') == 1
    rest = (_REST_OF_QUOTED if is_in_quotes else _REST_OF_WORD).match(text, offset)
    return start, rest.end() if rest else offset


def _mended_texts(before: str, after: str) -> Iterator[str]:
    """The text as it is, and then with each likely ending of the cursor's line."""
    rest, line_end, below = after.partition("\n")
    closers = _closers(before[before.rfind("\n") + 1 :])
    endings = [rest, closers, f" -> 0{rest}", f": 0{rest}", f": 0{closers}"]
    if _FIRST_KEY.search(before):  # without a colon it would be read as a set
        endings = [f": 0{rest}", f": 0{closers}", *endings]
    for missing in (" -> 0", " then 0 else 0", " else 0"):
        endings += [missing + closers, closers + missing]
    for ending in dict.fromkeys(endings):
        yield before + ending + line_end + below


def _closers(line: str) -> str:
    closers: list[str] = []
    for piece in _PIECE.findall(line):
        if piece in OPENERS:
            closers.append(OPENERS[piece])
        elif piece in CLOSERS and closers:
            closers.pop()
    return "".join(reversed(closers))


def _fitting(marker: Occurrence, survey: Survey, typed: str) -> list[Suggestion]:
    place, owners = marker.place, survey.findings.owners_of(marker.word)
    states = _states(owners, marker.choices)
    roles = _ROLES_BY_PLACE.get(place)
    # Beside a variable, other names are offered once what is typed cannot become a state.
    if place is Place.COMPARED and any(s.text.lstrip('"').startswith(typed) for s in states):
        roles = ("loop variable",)
    names = [
        Suggestion(spelt_name(word), entity.role)
        for word, entity in marker.choices.items()
        if word != _MARKER and (roles is None or entity.role in roles)
    ]
    names.sort(key=lambda name: name.role != "variable")
    built_in = [Suggestion(*pair) for pair in _WORDS_BY_PLACE.get(place, {}).items()]
    return [*states, *names, *built_in]


def _states(owners: Mapping[str, Type], scope: Mapping[str, Entity]) -> list[Suggestion]:
    """A state that is also a name in scope gets the quotes that tell the two apart."""
    found: dict[str, Suggestion] = {}
    for of, owner in {of: owner for owner, of in reversed(list(owners.items()))}.items():
        for state in map(str, of.members[:_MOST_STATES]):
            text = quoted(state) if state in scope else spelt_state(state)
            found.setdefault(text, Suggestion(text, "state", owner))
    return list(found.values())
