import re
import sys
from xml.etree import ElementTree

import pytest

import bnlang
from bnlang.api.drawing import graphviz
from tests.networks import grid_tables

SVG = "{http://www.w3.org/2000/svg}"
CHAIN = "var X[0] ~ 0.5\nfor t in 1..2000 { var X[t] ~ if X[t - 1] then 0.9 else 0.2 }"
WIDE_GATE = "for i in 1..20 { var A[i] ~ 0.1 }\nvar B ~ noisy_or { A[i] -> 0.5 for i in 1..20 }"


def groups(svg, kind):
    return [g for g in ElementTree.fromstring(svg).iter(f"{SVG}g") if g.get("class") == kind]


def texts(element):
    return [text.text.strip() for text in element.iter(f"{SVG}text")]


def cards(drawing):
    return {name: rest for name, *rest in map(texts, groups(drawing.svg, "node"))}


def words(drawing):
    return " ".join(texts(ElementTree.fromstring(drawing.svg)))


def test_cards_hold_the_posteriors():
    drawing = bnlang.load("std.burglary").draw({"JohnCalls": True, "MaryCalls": True})
    shown = cards(drawing)
    assert shown["Burglary"] == ["false", "0.7158", "true", "0.2842"]
    assert shown["JohnCalls"] == ["observed", "false", "0.0000", "true", "1.0000"]
    assert len(groups(drawing.svg, "edge")) == 4


def test_bars_are_as_long_as_their_probability():
    [card] = groups(bnlang.compile("var A ~ 0.25").draw().svg, "node")
    bars = [p.get("points") for p in card.iter(f"{SVG}polygon") if p.get("fill") == "#3b76af"]
    edges = [[float(point.split(",")[0]) for point in bar.split()] for bar in bars]
    false, true = (max(xs) - min(xs) for xs in edges)
    assert false == pytest.approx(3 * true)


def test_an_intervention_cuts_arcs():
    drawing = bnlang.load("std.burglary").draw("do(Alarm)")
    assert cards(drawing)["Alarm"][0] == "do"
    assert cards(drawing)["Burglary"][-1] == "0.0010"
    assert len(groups(drawing.svg, "edge cut")) == len(groups(drawing.svg, "edge")) == 2


def test_each_kind_of_evidence_is_marked():
    given = "Asia or Smoker, likelihood(Xray, {true: 2, false: 1}), jeffrey(Dyspnoea, 0.7)"
    shown = cards(bnlang.load("std.asia").draw(given))
    marks = [shown[name][0] for name in ("Asia", "Smoker", "Xray", "Dyspnoea")]
    assert marks == ["in a condition", "in a condition", "likelihood", "jeffrey"]
    assert len(shown) == 8


def test_an_estimate_shows_its_errors():
    drawing = bnlang.load("std.asia").draw({"Xray": True}, method="importance", samples=2000)
    assert re.fullmatch(r"0\.\d+ ± 0\.\d+", cards(drawing)["Cancer"][-1])
    assert "estimate by importance: 2,000 samples" in words(drawing)


def test_instances_are_boxed_and_helpers_hidden():
    model = bnlang.load("std.plant")
    drawing = model.draw()
    names = sorted(texts(card)[0] for card in groups(drawing.svg, "node"))
    assert names == sorted(name.rpartition(".")[2] for name in model.variables)
    boxes = {texts(box)[0] for box in groups(drawing.svg, "cluster")}
    assert boxes >= {"Pumps", "unit[2]", "Test[puddle]"}


def test_a_boxed_card_has_its_full_name_as_a_tooltip():
    inner = 'a&b; <i> \\"x\\"'
    model = bnlang.compile(f'template T() {{ var "{inner}" ~ 0.5 }}\nuse U[1] = T()')
    [link] = ElementTree.fromstring(model.draw().svg).iter(f"{SVG}a")
    assert [link.get("{http://www.w3.org/1999/xlink}title")] == list(model.variables)


def test_factors_are_shown():
    assert len(groups(bnlang.load("std.misconception").draw().svg, "node factor")) == 4


def test_many_states_keep_the_likeliest():
    shown = cards(bnlang.compile("var N: 0..100 ~ binomial(100, 0.5)").draw())["N"]
    assert shown[::2] == [*map(str, range(45, 56)), "(90 others)"]
    assert sum(map(float, shown[1::2])) == pytest.approx(1, abs=1e-3)


def test_the_junction_tree_is_the_models():
    model = bnlang.load("std.asia")
    nodes = [texts(node) for node in groups(model.draw(cliques=True).svg, "node")]
    tree = model.clique_tree()
    assert sorted(tuple(n[:-1]) for n in nodes if n[-1].endswith("entries")) == sorted(tree.cliques)
    assert sorted(tuple(n) for n in nodes if not n[-1].endswith("entries")) == sorted(tree.sepsets)


def test_the_cliques_of_a_wide_gate_say_whose_they_are():
    assert "within B" in words(bnlang.compile(WIDE_GATE).draw(cliques=True))


def test_a_large_model_is_refused_or_cut():
    model = bnlang.compile(CHAIN)
    for cliques in (False, True):
        with pytest.raises(bnlang.BudgetExceeded, match="--around"):
            model.draw(cliques=cliques)
    shown = cards(model.draw({"X[997]": True}, around=["X[1000]"], depth=2))
    assert list(shown) == [f"X[{t}]" for t in range(998, 1003)]
    assert shown["X[998]"] == ["false", "0.1000", "true", "0.9000", "+ 1 link not shown"]
    assert "Showing 4 cliques" in words(model.draw(around="X[1000]", cliques=True))


def test_a_slow_layout_is_stopped():
    with pytest.raises(bnlang.BudgetExceeded, match="too tangled"):
        graphviz.render(bnlang.load("std.asia").draw().dot, "svg", seconds=1e-6)


@pytest.mark.parametrize("cliques", [False, True])
def test_names_stay_text(cliques):
    names = [
        'a"b',
        "<script>&amp;</script>",
        "x\\N\\n\\G\\",
        "]]>",
        "天気 дождь",
        "}; v0 -> v1 //",
        "a'b",
    ]
    tables = {name: {"states": [name, "\x00\x1b\n\ufffe"], "table": [0.5, 0.5]} for name in names}
    drawing = bnlang.from_tables(tables).draw({name: name for name in names[:3]}, cliques=cliques)
    assert sorted(n.removesuffix(" (observed)") for n in cards(drawing)) == sorted(names)
    assert not groups(drawing.svg, "edge")
    assert "<script" not in drawing.svg
    assert drawing.dot.replace("\n", "").isprintable()


def test_tables_still_to_be_learned_leave_the_structure():
    drawing = bnlang.compile("var A ~ ?\nvar B | A ~ ?").draw()
    assert cards(drawing) == {"A": ["false", "true"], "B": ["false", "true"]}
    assert "still to be learned" in words(drawing)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"around": ["Smokr"]}, "did you mean Smoker"),
        ({"around": ["Smoker"], "depth": -1}, "depth must be"),
        ({"evidence": 3}, "evidence must map"),
        ({"evidence": "Cancer, not Either"}, "impossible"),
        ({"evidence": "Cancer ="}, "error"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(bnlang.Error, match=message):
        bnlang.load("std.asia").draw(**arguments)


def test_notebook():
    assert "0.0104" in bnlang.load("std.asia")._repr_mimebundle_()["image/svg+xml"]
    assert "image/svg+xml" in bnlang.compile("var A ~ ?")._repr_mimebundle_()
    assert "image/svg+xml" in bnlang.load("std.asia").draw()._repr_mimebundle_()
    assert "too many" in bnlang.from_tables(grid_tables(10))._repr_mimebundle_()["text/html"]
    assert "no variables" in bnlang.compile("param p = 1")._repr_mimebundle_()["text/html"]


def test_without_the_extra(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    status, _, err = command("draw", "std.asia", "-o", "asia.svg")
    assert status == 1
    assert 'pip install ".[draw]"' in err
    assert command("draw", "std.asia", "-o", "asia.dot")[0] == 0
    assert "Dyspnoea" in bnlang.load("std.asia")._repr_mimebundle_()["text/html"]


@pytest.mark.parametrize(
    ("name", "start"), [("a.svg", b"<?xml"), ("a.PNG", b"\x89PNG"), ("a.dot", b"digraph")]
)
def test_command(command, tmp_path, name, start):
    assert command("draw", "std.asia", "--given", "patient", "-o", name) == (0, "", "")
    assert (tmp_path / name).read_bytes().startswith(start)


@pytest.mark.parametrize(
    ("name", "message"), [("a.gif", ".svg, .png or .dot"), ("no/a.dot", "cannot write")]
)
def test_bad_destinations(command, tmp_path, name, message):
    status, _, err = command("draw", "std.asia", "-o", name)
    assert status == 1
    assert message in err
    assert not list(tmp_path.iterdir())
