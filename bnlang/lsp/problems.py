"""A survey's errors as the protocol's diagnostics, and their quick fixes."""

from lsprotocol import types

from bnlang.compiler.survey import Survey
from bnlang.diagnostics import Diagnostic
from bnlang.lsp.documents import Desk

_TOO_LARGE = "this model is too large to check in full while you type; run `bnlang check` on it"


def diagnostics(desk: Desk, survey: Survey) -> list[types.Diagnostic]:
    found = [_diagnostic(desk, survey, error) for error in survey.errors]
    return found if survey.is_complete else [*found, notice(_TOO_LARGE)]


def notice(message: str) -> types.Diagnostic:
    """About a file as a whole."""
    top = types.Range(types.Position(0, 0), types.Position(0, 0))
    return types.Diagnostic(top, message, types.DiagnosticSeverity.Information, source="bnlang")


def quick_fixes(desk: Desk, params: types.CodeActionParams) -> list[types.CodeAction]:
    """Offered anywhere from the line of the error to the end of what the fix changes."""
    document, survey = desk.current, Survey(desk.draft, bulk=True)
    actions = []
    for error in survey.errors:
        if (fix := error.fix) is None or fix.span.source is not survey.file.source:
            continue
        shown = _diagnostic(desk, survey, error)
        edit = document.edit(fix.span.start, fix.span.end, fix.text)
        first, last = shown.range.start.line, edit.range.end.line
        if params.range.start.line <= last and params.range.end.line >= first:
            change = types.WorkspaceEdit({document.uri: [edit]})
            kind = types.CodeActionKind.QuickFix
            actions.append(
                types.CodeAction(fix.title, kind, [shown], is_preferred=True, edit=change)
            )
    return actions


def _diagnostic(desk: Desk, survey: Survey, error: Diagnostic) -> types.Diagnostic:
    place = survey.place_of(error)
    lines, related = [error.message, *error.notes], None
    if error.hint:
        lines.append(f"hint: {error.hint}")
    if error.span and error.span != place:
        lines[0] = f"{error.span}: {error.message}"
        if origin := desk.location(error.span, survey):
            related = [types.DiagnosticRelatedInformation(origin, error.message)]
    return types.Diagnostic(
        desk.current.range(place.start, place.end),
        "\n".join(lines),
        types.DiagnosticSeverity.Error,
        source="bnlang",
        related_information=related,
    )
