"""What the server says of the word at the cursor, which `‸` marks."""

import pytest
from pygls.exceptions import JsonRpcException

from tests.lsp.editor import CURSOR, edited

GARDEN = """\
type Sky = {sun, cloud, "heavy rain"}
param chance = 0.6
var Weather: Sky ~ {sun: 0.5, cloud: 0.3, "heavy rain": rest}
var Hose | Weather {
  sun  -> chance
  else -> 0.1
}
template Pump(power) {
  var failed ~ 0.01
  var flow = power and not failed
}
use Main = Pump(Hose)
var Mood: {sun, gloom} ~ uniform
"""
SKIES = ["sun", "cloud", '"heavy rain"']


def labels(editor, line):
    editor.write(GARDEN + line)
    return [item.label for item in sorted(editor.completions(), key=lambda item: item.sort_text)]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("query P(Hose | Weather = ‸", SKIES),
        ("query P(Hose | Weather in {sun, cl‸})", SKIES),
        ("query P(Hose | do(Mood = ‸", ["sun", "gloom"]),
        ("var Wet | Hose, Weather {\n  true, ‸\n}", SKIES),
        ("var Wet | Hose, Weather {\n  ‸\n}", ["false", "true"]),
        ("var Wet | Hose, Weather {\n  true, ‸", SKIES),
        ("var Next: Sky ~ {‸", SKIES),
        ("var Next: Sky ~ {\n  sun: 0.5,\n  ‸\n}", SKIES),
        ("query P(Hose | likelihood(Weather, {‸}))", SKIES),
        ("query P(Main.‸", ["failed", "flow"]),
        ("var Wet | ‸", ["Weather", "Hose", "Mood", "Wet", "Main"]),
        ("# P(‸", []),
    ],
)
def test_completion_offers_just_what_fits(editor, line, expected):
    assert labels(editor, line) == expected


def test_completion_offers_variables_before_functions(editor):
    offered = labels(editor, "query P(We‸")
    assert offered[:3] == ["Weather", "Hose", "Mood"]
    assert "count" in offered


def test_completion_starts_a_statement(editor):
    assert {"var", "query", "for"} <= set(labels(editor, "qu‸"))


def test_completion_replaces_a_quoted_name_whole(editor):
    editor.write(GARDEN + 'query P(Weather = "he‸")')
    (item,) = (item for item in editor.completions() if "heavy" in item.label)
    text = edited(editor.texts[editor.document.uri], [item.text_edit])
    assert text.endswith('P(Weather = "heavy rain")')


def test_hover_shows_states_parents_and_prior(editor):
    editor.write(GARDEN + "query P(Ho‸se)")
    assert editor.hover().splitlines()[1:-1] == [
        "variable Hose",
        "states:  false, true",
        "parents: Weather",
        "prior:",
        "  false  0.6500",
        "  true   0.3500",
    ]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("query P(Mood = s‸un)", "state sun of Mood"),
        ("var Wet | Weather {\n  cl‸oud -> 0.5\n  else -> 0\n}", "state cloud of Weather"),
        ("query ch‸ance", "param chance = 0.6"),
        ("query P(Main.fl‸ow)", "true   0.3465"),
        ("for t in 1..9 { var Da‸y[t] ~ 0.5 }", "Day[2], ..., Day[9]"),
        ('var "```‸<b>" ~ 0.5', "````text\nvariable ```<b>"),
    ],
)
def test_hover(editor, line, expected):
    editor.write(GARDEN + line)
    assert expected in editor.hover()


@pytest.mark.parametrize("line", ["var Ne‸xt | Hose ~ ?", "var Ne‸xt | Hose { true -> 2 }"])
def test_hover_leaves_out_a_prior_that_is_not_known(editor, line):
    editor.write(GARDEN + line)
    assert "parents: Hose" in editor.hover()
    assert "prior" not in editor.hover()


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("query P(Wea‸ther)", (2, 4)),
        ("query P(Weather = s‸un)", (0, 12)),
        ("query P(Mood = s‸un)", (12, 11)),
        ("query P(Main.fl‸ow)", (9, 6)),
        ("var R[0] ~ 1\nfor t in 1..3 { var R[t] ~ 1 }\nquery P(‸R[2])", (14, 20)),
    ],
)
def test_definition(editor, line, expected):
    editor.write(GARDEN + line)
    (found,) = editor.definitions()
    assert (found.range.start.line, found.range.start.character) == expected


def test_definition_in_another_file(editor):
    (editor.folder / "garden.bn").write_text(GARDEN)
    editor.write('import "garden.bn" as g\nquery P(g.Ho‸se)')
    (found,) = editor.definitions()
    assert (found.uri, found.range.start.line) == (editor.uri("garden.bn"), 3)


@pytest.mark.parametrize(
    ("line", "old", "new", "written"),
    [
        ("query P(Ho‸se)", "Hose", "Tap", "Tap"),
        ("query P(Ho‸se)", "Hose", "garden tap", '"garden tap"'),
        ("query P(Main.fl‸ow)", "flow", "output", "output"),
        ("query P(Weather = cl‸oud)", "cloud", "grey", "grey"),
    ],
)
def test_rename(editor, line, old, new, written):
    editor.write(GARDEN + line)
    assert editor.prepare_rename().placeholder == old
    text = GARDEN + line.replace(CURSOR, "")
    assert edited(text, editor.rename(new)[editor.document.uri]) == text.replace(old, written)


def test_renaming_a_state_spares_its_namesake_in_another_type(editor):
    editor.write(GARDEN.replace("  sun ", "  s‸un "))
    renamed = edited(GARDEN, editor.rename("clear")[editor.document.uri])
    assert renamed == GARDEN.replace("sun", "clear", 3)


def test_rename_reaches_a_closed_importer(editor):
    importer = 'import "model.bn"\r\nquery P(Hose)\r\n'
    (editor.folder / "importer.bn").write_bytes(importer.encode())
    editor.write(GARDEN + "query P(Ho‸se)")
    edits = editor.rename("Tap")[editor.uri("importer.bn")]
    assert edited(importer, edits) == importer.replace("Hose", "Tap")


@pytest.mark.parametrize(
    ("line", "new", "reason"),
    [
        ("query P(Ho‸se)", "Weather", "cannot rename Hose to Weather"),
        ("query P(Ho‸se)", "", "not empty"),
        ("query P(Ho‸se)\nvar X = Hose and and", "Tap", "mend the syntax error"),
        ("query 0.‸5", "half", "no declared name"),
        ("import std.sensors; use S = Sticky‸Sensor(true, 1, 1, 0)", "Mine", "standard library"),
    ],
)
def test_an_unsafe_rename_is_refused(editor, line, new, reason):
    editor.write(GARDEN + line)
    with pytest.raises(JsonRpcException, match=reason):
        editor.rename(new)
