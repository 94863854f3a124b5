"""Renames an entity in every file that uses it, if the result compiles to the same model."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from bnlang.compiler.survey.entities import Entity, Occurrence, Place
from bnlang.compiler.survey.sameness import have_same_indices, have_same_numbers
from bnlang.compiler.survey.survey import Draft, Survey
from bnlang.diagnostics import Error, Span
from bnlang.formats.endings import is_gzipped
from bnlang.syntax import tree
from bnlang.syntax.spelling import QUOTED, normalised, quoted, spelt_name, unquoted

_SECONDS = 10.0

_Location = tuple[Path | None, int]  # the same in every survey; no path for an untitled text


class Replacement(NamedTuple):
    path: Path | None
    span: Span
    text: str


def check_renamable(survey: Survey, offset: int) -> Occurrence:
    """The word at `offset`. Raises an `Error` that says why, if it cannot be renamed."""
    found = survey.occurrence_at(offset)
    if not found or not found.entities:
        raise Error("there is no declared name here to rename")
    for entity in found.entities:
        source = entity.declarations[0].source
        if entity.is_foreign:
            raise Error(f"{found.word.text} is not declared in a .bn file")
        if source.name == f"std.{survey.paths.get(source, Path()).stem}":
            raise Error(f"{found.word.text} belongs to the standard library")
    return found


def plan_renaming(
    draft: Draft, offset: int, new_name: str, neighbours: Iterable[Draft]
) -> list[Replacement]:
    """The edits, or an `Error`. `neighbours` are the files that might import those renamed in."""
    new = _checked_name(new_name)
    home = Survey(draft, seconds=_SECONDS)
    origin = check_renamable(home, offset)
    old, entity = origin.word.text, origin.entities[0]
    candidates = [each for each in neighbours if "import" in each.text]
    surveys = [home, *(Survey(each, seconds=_SECONDS) for each in _reaching(home, candidates, old))]
    found = _linked_words(surveys, old, _declarations(home, origin))
    replacements = [
        Replacement(path, word.span, quoted(new) if word.is_quoted else spelt_name(new))
        for (path, _), word in sorted(found.items(), key=lambda item: item[0][1])
    ]
    paths = {replacement.path for replacement in replacements}
    if any(path and is_gzipped(path) for path in paths):
        raise Error(f"{old} stands in a gzipped file, which an editor cannot change")
    involved = [home, *(each for each in surveys[1:] if not paths.isdisjoint(each.paths.values()))]
    _refuse_blind_spots(involved, old, entity)
    for before in involved:
        after = Survey(_edited(before.draft, replacements), seconds=_SECONDS)
        if reason := _change_of_meaning(before, after, is_state=entity.role == "state"):
            raise Error(f"cannot rename {old} to {new}: {reason}")
    return replacements


def _checked_name(written: str) -> str:
    written = written.strip()
    name = normalised(unquoted(written) if re.fullmatch(QUOTED, written) else written)
    if not name or not name.isprintable():
        raise Error("a name is one line of printable text, and not empty")
    return name


def _reaching(home: Survey, candidates: list[Draft], word: str) -> list[Draft]:
    """Those worth compiling: they hold the word, or may instantiate a template that does."""
    names = [path.stem for path in home.paths.values()]
    return [each for each in candidates if any(part in each.text for part in (word, *names))]


def _location(survey: Survey, span: Span) -> _Location:
    return survey.paths.get(span.source), span.start


def _declarations(survey: Survey, occurrence: Occurrence) -> set[_Location]:
    entities = occurrence.entities
    return {_location(survey, span) for entity in entities for span in entity.declarations}


def _linked_words(
    surveys: Sequence[Survey], old: str, declarations: set[_Location]
) -> dict[_Location, tree.Name]:
    """A word that means two entities, as `person.gene` can, ties them together."""
    pending = [
        (_location(survey, each.word.span), each.word, _declarations(survey, each))
        for survey in surveys
        for each in survey.occurrences
        if each.word.text == old
    ]
    found: dict[_Location, tree.Name] = {}
    while linked := [entry for entry in pending if entry[2] & declarations or entry[0] in found]:
        pending = [entry for entry in pending if not (entry[2] & declarations or entry[0] in found)]
        for location, word, own in linked:
            found[location] = word
            declarations |= own
    return found


def _refuse_blind_spots(surveys: Sequence[Survey], old: str, entity: Entity) -> None:
    """The word must not stand where no compilation can tell what it means."""
    unclear: dict[_Location, Span] = {}
    clear: set[_Location] = set()
    for survey in surveys:
        for file in survey.declarations.files:
            for span in tree.broken_spans(file.statements):
                if re.search(rf"(?<!\w){re.escape(old)}(?!\w)", span.text):
                    raise Error(f"mend the syntax error at {span} first")
        for each in (each for each in survey.occurrences if each.word.text == old):
            if entity.role == "state":
                is_unclear = not survey.findings.was_read(each.word)
            else:
                is_unclear = entity.is_member and each.place is Place.MEMBER
            if is_unclear and not each.entities:
                unclear[_location(survey, each.word.span)] = each.word.span
            else:
                clear.add(_location(survey, each.word.span))
    if spans := [span for location, span in unclear.items() if location not in clear]:
        raise Error(f"cannot tell whether the {old} at {spans[0]} is the same {entity.role}")


def _edited(draft: Draft, replacements: list[Replacement]) -> Draft:
    """`replacements` are in the order of the text."""
    texts: dict[Path | None, str] = {}
    for path, (source, start, end), text in reversed(replacements):
        whole = texts.get(path, source.text)
        texts[path] = whole[:start] + text + whole[end:]
    unsaved = {**draft.unsaved, **{path: text for path, text in texts.items() if path}}
    return Draft(texts.get(draft.real_path, draft.text), draft.path, unsaved)


def _change_of_meaning(before: Survey, after: Survey, *, is_state: bool) -> str | None:
    if not (before.is_complete and after.is_complete):
        return "the model is too large to check the result"
    known = {(error.file, error.line) for error in before.errors}
    if fresh := [error for error in after.errors if (error.file, error.line) not in known]:
        return f"that would be an error ({fresh[0].message}, at {fresh[0].span})"
    if _pattern_of_meanings(before) != _pattern_of_meanings(after):
        return "the new name is in use, and some word would change its meaning"
    if is_state and before.compilation.network is None:
        return "a state can be renamed only once the model's errors are mended"
    if not is_state and not have_same_indices(before.compilation, after.compilation):
        return "it is also an index, so other names would change too"
    if not have_same_numbers(before.compilation, after.compilation):
        return "the model's tables or queries would change"
    return None


def _pattern_of_meanings(survey: Survey) -> list[list[int]]:
    """For each word, its entities, numbered in order of appearance."""
    numbers: dict[Entity, int] = {}
    return [
        [numbers.setdefault(entity, len(numbers)) for entity in occurrence.entities]
        for occurrence in survey.occurrences
    ]
