"""Params, loops, templates, imports and limits."""

import pickle

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

from bnlang.compiler import compile_text, load_program
from bnlang.diagnostics import CompileError, Error
from tests.compiler.reading import errors_of, only_error, prior

BIF = """network n { }
variable On { type discrete [ 2 ] { true, false }; }
probability ( On ) { table 0.25, 0.75; }
"""


def names_in(text, **options):
    return list(compile_text(text, **options).network.positions)


def test_variables_keep_the_order_of_the_text_whatever_they_wait_for():
    text = """
    for i in 1..M.n { for w in Side { var Cell[i, w] ~ 0.5 } }
    for i in 1..0 { var Never ~ 0.5 }
    var X[k] ~ 0.5; var X[plain] ~ 0.5
    use M = Sized()
    template Sized() { param n = 1; var own ~ 0.5 }
    type Side = {left, right}
    param k = 2 + 1
    """
    assert names_in(text) == ["Cell[1,left]", "Cell[1,right]", "X[3]", "X[plain]", "M.own"]


@pytest.mark.parametrize(
    "definition",
    ["| X[t - 1] { true -> 0.7; false -> 0.3 }", "~ if X[t - 1] then 0.7 else 0.3", "= X[t - 1]"],
)
def test_a_loop_shares_one_table(definition):
    network = compile_text(f"var X[0] ~ 0.5; for t in 1..50 {{ var X[t] {definition} }}").network
    assert len({id(network.conditionals[t].table) for t in range(1, 51)}) == 1


@pytest.mark.parametrize(
    ("text", "chance"),
    [
        ("for i in 1..2 { var X[i] | A { else -> i / 10 } }; var Y = X[2]", 0.2),
        ("param p = {a: {1: 0.1, 2: 0.2}}; var Y ~ p[a][1] + p[a, 2]", 0.3),
        ("for t in 0..1 { var X[t] ~ if t = 0 then 0.3 else X[t - 1] }; var Y = X[1]", 0.3),
        ("for w in {a, b} { var X[w] ~ if w = b then 0.2 else 0.1 }; var Y = X[b]", 0.2),
        ('var X[1] ~ 0.3; var Y = "X[1]"', 0.3),
        ("var B ~ 0.5; var Y = all(v for v in {A, B})", 0.25),
        (
            "template T(p) { var x | A { else -> p } }; "
            "use U = T(0.1); use V = T(0.2); var Y = V.x",
            0.2,
        ),
        (
            "template T(q) { param p = q; var x | A { else -> p } }\nfor i in 1..2 { "
            "use U[i] = T(i / 10) }; var Y = U[2].x",
            0.2,
        ),
        ("template T() { var A ~ 0.1; var x = A }; use U = T(); var Y = U.x", 0.1),
        ("template T(S, d) { var x: S ~ d }; use U = T({a, b}, [0.3, 0.7]); var Y = U.x = a", 0.3),
        (
            "template T(o) { var x = o.x }; template R() { var x ~ 0.4 }\n"
            "use U = T(V); use V = R(); var Y = U.x",
            0.4,
        ),
        (
            "template T(c) { var x | c { true -> 0.4; false -> 0 } }; "
            "use U = T(not A); var Y = U.x",
            0.2,
        ),
        (
            "template T(a, b) { var x | a, b { true, false -> 1; else -> 0.1 } }\n"
            "use U = T(A, A); var Y = U.x",
            0.1,
        ),
        (
            "template T(mode) { var x ~ if mode = fast then 0.9 else 0.2 }; "
            "use U = T(slow); var Y = U.x",
            0.2,
        ),
        (
            "template T(leak) { var x ~ noisy_or { leak -> leak } }; use U = T(0.3); var Y = U.x",
            0.3,
        ),
    ],
)
def test_loops_and_templates(text, chance):
    assert prior(f"var A ~ 0.5\n{text}", "Y")["true"] == approx(chance)


@pytest.mark.parametrize(
    "value", [[0.25, 0.75], {"a": 0.25, "b": "rest"}, "weights(1, q)", np.array([0.25, 0.75])]
)
def test_a_param_can_be_set(value):
    text = "param d = uniform; param q = 1; var X: {a, b} ~ d"
    assert prior(text, "X", params={"d": value, "q": 3.0})["a"] == approx(0.25)


@pytest.mark.parametrize(
    ("params", "words"),
    [
        ({"pp": 1}, "did you mean p"),
        ({"p": float("nan")}, "cannot be nan"),
        ({"p": "0,5"}, "decimal"),
    ],
)
def test_bad_settings(params, words):
    assert words in only_error("param p = 0.5; var X ~ p", params=params)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("var X ~ 0.5; param X = 1", "declared twice"),
        ("for i in 1..9 { var X ~ 0.5 }", "give it an index"),
        ("param a = b; param b = a + 1; var X ~ a", "a -> b -> a"),
        ("param unused = 1 + nothing", "no name nothing"),
        ("type T = T", "in terms of itself"),
        ("param r = {pump: 0.1}; var X ~ r[pmp]", "did you mean pump"),
        ("var N: 1..2 ~ uniform; for i in 1..N { var X[i] ~ 0.5 }", "cannot depend on a variable"),
        ("for t in 1..500 { var X[t] ~ t / 100 }", "with t = 101"),
        ("for t in 1..500 { var X[t] = X[t - 1] }", "no name X[0]"),
        ("for a in 1..2 { var X[a]: {a, b} ~ a }", "and a loop variable"),
        ("template T(p) { var x ~ p }; use U[1] = T(2)", "in U[1], the T made at"),
        ("template T(p) { var x ~ p }; use U = T(); query P(U.x)", "takes 1 argument"),
        ("template T(p) { var p ~ 0.5 }", "declared twice"),
        ("template A() { use b = B() }; template B() { use a = A() }; use X = A()", "A -> B -> A"),
        (
            "var Sky: {sun, rain} ~ uniform; template T(s) { var x = s = rain }; use U = T(Skye)",
            "Sky?",
        ),
        ("import std.asiaa; query P(Smoker)", "did you mean asia"),
        ('import "parts.bn"', "only std.*"),
        ("for i in 1..2000 { for j in 1..2000 { var X[i, j] ~ 0.5 } }", "2 million"),
        ("for i in 1..1.5e6 { var X[i] ~ 0.5 }; for i in 1..1e6 { var Y[i] ~ 0.5 }", "2 million"),
        ("for i in 1..3000 { for j in 1..i { var X[i, j] ~ 0.5 } }", "2 million"),
        ("query sum(sum(1 for j in 1..1e6) for i in 1..1e6)", "limit of 5,000,000"),
        ("var X: 1..1e6 ~ uniform; var Y: 1..1000 | X { else -> uniform }", "100 million"),
    ],
)
def test_errors(text, words):
    assert words in only_error(text)


def tower(levels, body, base="var x ~ p"):
    upper = "".join(f"template T{i + 1}(p) {{ {body.format(f'T{i}')} }}\n" for i in range(levels))
    return f"var A ~ 0.5; template T0(p) {{ {base} }}\n{upper}use Top = T{levels}(A)"


def test_templates_that_explode_are_refused():
    assert "2 million" in only_error(tower(40, "use a = {0}(p); use b = {0}(p)"))
    assert "limit of 20,000" in only_error(tower(40, "use a = {0}(p * p)"))
    assert "limit of 200" in only_error(tower(300, "use a = {0}(p)"))
    assert len(names_in(tower(190, "use a = {0}(p)"))) == 2


def test_imports(tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/base.bn").write_text("var Sky: {sun, rain} ~ sun; query P(Sky)")
    (tmp_path / "lib/parts.bn").write_text('import "base.bn"; var Dry = Sky = sun')
    (tmp_path / "old.bif").write_text(BIF)
    text = """import "lib/parts.bn"; import "lib/base.bn"; import "old.bif" as old
    import std.burglary as home
    param sun = 0.5
    var Y ~ if Dry and old.On then sun else 0"""
    (tmp_path / "MAIN.BN").write_text(text)
    program = load_program(tmp_path / "MAIN.BN")
    assert list(program.network.positions)[:4] == ["Sky", "Dry", "old.On", "home.Burglary"]
    assert program.queries == ()
    assert prior(text, "Y", base=tmp_path)["true"] == approx(0.125)


def test_an_import_cycle_is_named(tmp_path):
    (tmp_path / "a.bn").write_text('import "b.bn"')
    (tmp_path / "b.bn").write_text('import "a.bn" as again')
    with pytest.raises(CompileError, match=r"cycle: .*a\.bn -> .*b\.bn -> .*a\.bn"):
        load_program(tmp_path / "a.bn")


def test_text_reads_nothing_outside_its_base(tmp_path):
    base, outside = tmp_path / "base", tmp_path / "outside.bn"
    base.mkdir()
    outside.write_text("var X ~ 0.5")
    (base / "link.bn").symlink_to(outside)
    for path in ("../outside.bn", "link.bn", outside.as_posix()):
        assert "outside the base" in only_error(f'import "{path}"', base=base)


def test_missing_files(tmp_path):
    with pytest.raises(Error, match="no such file"):
        load_program(tmp_path / "none.bn")
    (error,) = errors_of('\nimport "none.bn"; query P(X)', base=tmp_path)
    assert error.line == 2


def test_a_program_survives_pickling():
    program = pickle.loads(pickle.dumps(load_program("std.paternity")))
    findings = program.compile_query("P(IsFather | profile)").formula.question.findings
    assert findings[0].text == "Locus[1].of_suspect.seen"
