"""The requests about one word: complete it, find where it is declared, rename it."""

from collections.abc import Iterable
from pathlib import Path

from lsprotocol import types

from bnlang.compiler.survey import Survey, check_renamable, plan_renaming, suggestions_at
from bnlang.lsp.documents import Desk

_LONGEST_READ_BY_WORD = 200_000  # characters; in a longer text the states of plain rows are skipped
_KINDS = {
    "state": types.CompletionItemKind.EnumMember,
    "param": types.CompletionItemKind.Constant,
    "type": types.CompletionItemKind.Enum,
    "template": types.CompletionItemKind.Class,
    "template instance": types.CompletionItemKind.Struct,
    "import": types.CompletionItemKind.Module,
    "set of evidence": types.CompletionItemKind.Event,
    "function": types.CompletionItemKind.Function,
    "keyword": types.CompletionItemKind.Keyword,
}


def survey_for(desk: Desk, position: types.Position) -> Survey:
    """Plain rows are read word by word, which is slow, only if the cursor may be in one."""
    text, offset = desk.draft.text, desk.current.offset(position)
    line = text[text.rfind("\n", 0, offset) + 1 :].partition("\n")[0]
    return Survey(desk.draft, bulk="->" not in line or len(text) > _LONGEST_READ_BY_WORD)


def completions(desk: Desk, params: types.CompletionParams) -> types.CompletionList:
    offset = desk.current.offset(params.position)
    start, end, suggestions = suggestions_at(desk.draft, offset)
    replaced, is_quoted = desk.current.range(start, end), desk.draft.text[start:offset][:1] == '"'
    items = []
    for rank, (text, role, owner) in enumerate(suggestions):
        item = types.CompletionItem(text, kind=_KINDS.get(role, types.CompletionItemKind.Variable))
        item.detail = f"state of {owner}" if owner else role
        item.sort_text = f"{rank:07}"
        item.filter_text = '"' * is_quoted + text.strip('"')
        item.text_edit = types.TextEdit(replaced, text)
        items.append(item)
    # What fits beside a variable changes with the letters typed, so the client must ask again.
    return types.CompletionList(any(each.owner for each in suggestions), items)


def definitions(desk: Desk, params: types.DefinitionParams) -> list[types.Location] | None:
    """Of `Rain[3]`, the one statement that declares it; of a family, each of them."""
    survey = survey_for(desk, params.position)
    found = survey.occurrence_at(desk.current.offset(params.position))
    spans = survey.declarations_of(found) if found else []
    return [place for span in spans if (place := desk.location(span, survey))] or None


def renamable(desk: Desk, params: types.PrepareRenameParams) -> types.PrepareRenamePlaceholder:
    survey = survey_for(desk, params.position)
    word = check_renamable(survey, desk.current.offset(params.position)).word
    place = desk.current.range(word.span.start, word.span.end)
    return types.PrepareRenamePlaceholder(place, word.span.text)


def renaming(
    desk: Desk, params: types.RenameParams, folders: Iterable[Path]
) -> types.WorkspaceEdit:
    offset, neighbours = desk.current.offset(params.position), desk.neighbours(folders)
    changes: dict[str, list[types.TextEdit]] = {}
    for path, span, text in plan_renaming(desk.draft, offset, params.new_name, neighbours):
        document = desk.document_of(path, span.source)
        changes.setdefault(document.uri, []).append(document.edit(span.start, span.end, text))
    return types.WorkspaceEdit(changes)
