import json

import numpy as np
import pytest

import bnlang

FEVER = """
var Flu ~ 0.1
var Cold ~ 0.2
var Chill ~ 0.3
var Fever ~ noisy_or { Flu -> 0.8; Cold -> 0.5; Chill -> 0.1; leak -> 0.01 }
"""


def test_a_gate_is_written_out():
    table = bnlang.compile(FEVER).table("Fever")
    spared = np.einsum("a,b,c->abc", [1, 0.2], [1, 0.5], [1, 0.9]) * 0.99
    assert table.parents == ("Flu", "Cold", "Chill")
    np.testing.assert_allclose(table.array, np.stack([spared, 1 - spared], axis=-1))
    assert not table.array.flags.writeable
    row = table.to_dict()["rows"][4]
    assert row == {"given": ["true", "false", "false"], "p": pytest.approx([0.198, 0.802])}


def test_text():
    model = bnlang.compile("var A ~ 0.999999999\nvar B: {lo, hi} = if A then hi else lo")
    assert str(model.table("B")).splitlines() == [
        "P(B | A)",
        "  A      |  lo  hi",
        "  false  |  1   0",
        "  true   |  0   1",
    ]
    assert "0.999999999" in str(model.table("A"))


def test_a_long_table_is_cut_short_with_a_count():
    text = "for i in 1..10 { var A[i] ~ 0.5 }\nvar All = all(A[i] for i in 1..10)"
    assert str(bnlang.compile(text).table("All")).endswith("... and 824 more rows")


def test_names_stay_text():
    table = bnlang.from_tables({"<b>\x1b": {"states": ["<i>", "&"], "table": [1, 0]}}).table(
        "<b>\x1b"
    )
    assert "<b>" not in table._repr_html_()
    assert "&lt;i&gt;" in table._repr_html_()
    assert "\x1b" not in str(table)


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        (FEVER, "Fevr", "did you mean Fever"),
        (FEVER, ["Fever"], "must be text"),
        ("var A\nfactor A { else -> 1 }", "A", "no table of its own"),
        ("var A ~ ?", "A", "still to be learned"),
        (
            "for i in 1..60 { var A[i] ~ 0.5 }\nvar B = any(A[i] for i in 1..60)",
            "B",
            "past the limit",
        ),
    ],
)
def test_refusals(text, name, message):
    with pytest.raises(bnlang.Error, match=message):
        bnlang.compile(text).table(name)


def test_command(command):
    status, out, _ = command("table", "std.burglary", "--json")
    assert status == 0
    assert [table["variable"] for table in json.loads(out)["tables"]][1:3] == [
        "Earthquake",
        "Alarm",
    ]
    status, out, err = command("table", "std.burglary", "Nothing", "Alarm")
    assert status == 1
    assert out.startswith("P(Alarm | Burglary, Earthquake)")
    assert "no variable Nothing" in err
