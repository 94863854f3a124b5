"""What the server says of a whole document: its errors, their fixes, and its layout."""

from contextlib import suppress
from random import Random

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

import bnlang
from bnlang.compiler.library import library_models, library_path
from bnlang.lsp.documents import Document
from tests.lsp.editor import CURSOR, Editor, edited


def place(found):
    return found.range.start.line, found.range.start.character, found.range.end.character


def test_an_error_comes_with_its_hint_and_goes_when_mended(editor):
    (error,) = editor.write("var Rain ~ 0.2\nvar Wet = Rian\n")
    assert place(error) == (1, 10, 14)
    assert error.severity == types.DiagnosticSeverity.Error
    assert "did you mean Rain?" in error.message
    assert editor.write("var Rain ~ 0.2\nvar Wet = Rain\n") == []


def test_a_syntax_error_hides_no_other(editor):
    errors = editor.write("var A ~ ~\nvar B ~ 1.5\nquery P(C)\n")
    assert [error.range.start.line for error in errors] == [0, 1, 2]


def test_columns_count_utf16_units(editor):
    (error,) = editor.write('var A ~ 0.5\r\nvar "😀" = Nope\r\n')
    assert place(error) == (1, 11, 15)


@pytest.mark.parametrize(("encoding", "column"), [("utf-8", 7), ("utf-16", 4), ("utf-32", 3)])
def test_positions_in_each_encoding(encoding, column):
    document = Document("untitled:1", "a\r\né😀 b", encoding)
    assert document.position(5) == types.Position(1, column)
    assert document.offset(types.Position(1, column)) == 5
    assert document.offset(types.Position(9, 9)) == len("a\né😀 b")


def test_an_untitled_document_is_checked(editor):
    (error,) = editor.write("import std.asia\nvar A ~ 2", "untitled:Untitled-1")
    assert error.range.start.line == 1


def test_an_importer_follows_the_unsaved_text_of_its_import(editor):
    (editor.folder / "parts.bn").write_text("var Grid ~ 0.9\n")
    editor.write("var Grid ~ 0.9\n", "parts.bn")
    assert editor.write('\nimport "parts.bn"\nquery P(Grid)\n') == []
    editor.write("var Grid ~ 9\n", "parts.bn")
    (error,) = editor.next_diagnostics("model.bn")
    assert error.range.start.line == 1
    assert error.related_information[0].location.uri == editor.uri("parts.bn")
    editor.close(editor.uri("parts.bn"))
    assert editor.next_diagnostics("parts.bn") == []
    assert editor.next_diagnostics("model.bn") == []


def test_a_huge_model_is_left_to_the_command_line(editor):
    (notice,) = editor.write("var A: 1..6000 ~ uniform\nvar B: 1..6000 | A { else -> uniform }")
    assert "run `bnlang check`" in notice.message


def test_the_last_of_a_burst_of_edits_is_checked(editor):
    for count in range(20):
        editor.type(f"for i in 1..{5000 + count} {{ var X[i] ~ 0.5 }}")
    assert len(editor.write("var X ~ 2")) == 1


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_the_quick_fix_inserts_the_missing_rows(editor, line_end):
    start = 'var Sky: {sun, "heavy rain"} ~ uniform\nvar Hose ~ 0.5\nvar Wet | Sky, Hose {\n'
    start += "  sun, _ -> 0.1  # dry\n"
    editor.write(f"{start}}}{CURSOR}\n".replace("\n", line_end))
    (fix,) = editor.quick_fixes()
    assert fix.title == "Insert the 2 missing rows"
    mended = edited(editor.texts[editor.document.uri], fix.edit.changes[editor.document.uri])
    rows = '  "heavy rain", false -> 0.5  # TODO\n  "heavy rain", true  -> 0.5  # TODO\n'
    assert mended == f"{start}{rows}}}\n".replace("\n", line_end)
    assert editor.write(mended) == []


@pytest.mark.parametrize(
    "text",
    [
        "var A: 1..3 ~ uniform\nvar B: {x, y} | A {‸}",
        "var A ~ 0.5\nfactor A { true -> 2‸ }",
        "var A: bins(0, 1, 2) ~ uniform\nvar B: {uniform, other} | A {‸}",
        "param a = 1\nvar A: {a, b} ~ uniform\nfor i in 1..3 {\n  var B[i] | A { b -> 1‸ }\n}",
        "var A: 1..999 ~ uniform\nvar B | A { 1 -> 1‸ }",
    ],
)
def test_a_model_compiles_after_the_quick_fix(editor, text):
    editor.write(text)
    (fix,) = editor.quick_fixes()
    bnlang.compile(edited(text.replace(CURSOR, ""), fix.edit.changes[editor.document.uri]))


def test_no_fix_is_offered_far_from_the_table(editor):
    editor.write("var A‸ ~ 0.5\nvar B | A { true -> 1 }")
    assert editor.quick_fixes() == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("var A~0.5;var B=A # same", "var A ~ 0.5\nvar B = A  # same\n"),
        ('\ufeffvar "😀"~0.5\r\nvar B~1\r\n', '\ufeffvar "😀" ~ 0.5\r\nvar B ~ 1\r\n'),
    ],
)
def test_formatting(editor, text, expected):
    editor.write(text)
    assert edited(text, editor.formatting()) == expected
    editor.write(expected)
    assert not editor.formatting()


def test_a_broken_document_is_not_formatted(editor):
    editor.write("var A~0.5;var B~~")
    assert editor.formatting() is None


@pytest.mark.parametrize("name", library_models())
def test_a_half_typed_model_never_brings_the_server_down(editor, name):
    text = library_path(name).read_text(encoding="utf-8")
    in_code = [end for end in range(len(text)) if "#" not in text[:end].rpartition("\n")[2]]
    for end in Random(name).sample(in_code, 4):
        found = editor.write(text[:end])
        assert not any("itself failed" in each.message for each in found), text[:end]
        for request in ("completions", "hover", "definitions", "formatting", "quick_fixes"):
            getattr(editor, request)()
        with suppress(JsonRpcException):  # a refusal; a bug would show in the server's stderr
            editor.rename("fresh")
    assert editor.write(text) == []


def test_leaving_without_a_shutdown_is_a_failure(tmp_path):
    assert Editor(tmp_path).quit(shuts_down=False) == (1, "")
