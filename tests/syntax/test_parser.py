import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bnlang.diagnostics import CompileError, Source
from bnlang.installation import STDLIB_FOLDER
from bnlang.syntax import parse, parse_expression, parse_findings, parse_query, parse_rows, tree
from bnlang.syntax.spelling import STATEMENT_WORDS


def parsed(text, **options):
    return parse(Source("model.bn", text), **options)


def bracketed(text):
    """The expression with every operation in parentheses."""

    def show(node):
        match node:
            case tree.Chain():
                tail = (f"{sign} {show(o)}" for sign, o in zip(node.operators, node.operands[1:]))
                return f"({show(node.operands[0])} {' '.join(tail)})"
            case tree.Binary():
                return f"({show(node.left)} {node.operator} {show(node.right)})"
            case tree.Unary():
                return f"({node.operator} {show(node.operand)})"
        return node.span.text

    return show(parse_expression(Source("", text)))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a or b and not c = d", "(a or (b and (not (c = d))))"),
        ("x in 1 + 1..2 * 3", "(x in ((1 + 1) .. (2 * 3)))"),
        ("a - b + c / d * e", "(a - b + (c / d * e))"),
        ("-2 ^ -3 ^ 2", "(- (2 ^ (- (3 ^ 2))))"),
        ("a == b", "(a = b)"),
    ],
)
def test_precedence(text, expected):
    assert bracketed(text) == expected


def test_long_runs_are_flat():
    total = parse_expression(Source("", " + ".join("a" * 3000)))
    cases = parse_expression(Source("", "if a then 1 else " * 3000 + "0"))
    assert len(total.operands) == len(cases.branches) == 3000


@pytest.mark.parametrize("word", [*STATEMENT_WORDS, "as", "P", "rest", "noisy_or", "iffy", "_x"])
@pytest.mark.parametrize("bulk", [False, True])
def test_only_reserved_words_are_no_names(word, bulk):
    text = f"var {word} | {word} {{\n{word} -> {word}\n}}\n"
    text += f"evidence {word} {{ {word} }}\nquery {word}: {word}"
    file = parsed(text, bulk=bulk)
    assert not file.errors
    assert [statement.name.text for statement in file.statements] == [word] * 3


def test_layout_does_not_change_the_tree():
    tight = parsed("var A: {x, y} | B { true -> [1, 0]; else -> {x: 1} }; query P(A | B)")
    loose = parsed(
        "\ufeff# top\r\nvar A: {\r\n x, # one\r\n y,\r\n} | B {\r\n\r\n\ttrue -> [1,\r\n0,]\r\n"
        "else -> {\r\nx: 1,\r\n}\r\n}\r\nquery P(\r\nA,\r\n|\r\nB,)"
    )
    assert tight == loose
    assert [comment.text for comment in loose.comments] == ["# top", "# one"]


def test_names_are_unescaped_and_normalised():
    first, second = parsed('var "a \\"b\\" \\\\ #"; var Gro\u0308ße').statements
    assert (first.name.text, second.name.text) == ('a "b" \\ #', "Größe")


def test_each_bad_line_gives_one_error_and_the_rest_is_kept():
    file = parsed("var A ~ .5\nvar B | A {\n true => 1\n false -> 0\n}\nquery P(A\nvar C ~ 1\n")
    assert [error.line for error in file.errors] == [1, 3, 6]
    kinds = [type(statement) for statement in file.statements]
    assert kinds == [tree.Broken, tree.Var, tree.Broken, tree.Var]
    assert [type(row) for row in file.statements[1].definition.rows] == [tree.Broken, tree.Row]


@pytest.mark.parametrize(("opening", "closing"), [("(", ")"), ("not ", ""), ("-", ""), ("2^", "")])
def test_nesting_is_limited(opening, closing):
    assert not parsed(f"query {opening * 199}1{closing * 199}").errors
    (error,) = parsed(f"query {opening * 5000}1{closing * 5000}").errors
    assert "limit of 200" in error.message


def test_an_error_after_a_closed_block():
    file = parsed("var B | A { else -> 1 } 0.9\nvar C ~ 1")
    assert len(file.errors) == 1
    assert [type(statement) for statement in file.statements] == [tree.Broken, tree.Var]


@pytest.mark.parametrize(
    "fault",
    [
        "}",
        "var B ~ 0.5 )",
        "var B = A and\n  A",
        "var B ~ if A then 1\n  else 0",
        "for i in 1..2\n{\n  var B[i] ~ 0.5\n}",
        "var B | A\n{\n  true -> 0.1\n}",
        "var B | A {\n  true -> 0.1 ]\n}",
    ],
)
def test_one_slip_is_one_error_and_spares_its_neighbours(fault):
    file = parsed(f"var A ~ 1\n{fault}\nvar C ~ 1")
    assert len(file.errors) == 1
    assert [file.statements[i].name.text for i in (0, -1)] == ["A", "C"]


def test_blocks_count_as_nesting():
    (error,) = parsed("for i in 1..2 {\n" * 300 + "}\n" * 300).errors
    assert "limit of 200" in error.message


def test_plain_rows_stand_for_the_same_rows():
    text = (
        'var A | B, C {\n a, "x, ->" -> [0.5,\n 0.5]; -1, true -> b\n _, c -> 1 - p\n a, b -> 0.5 }'
    )
    rows = parsed(text, bulk=True).statements[0].definition.rows
    assert [type(row) for row in rows] == [tree.PlainRows, tree.Row, tree.PlainRows]
    whole = (*parse_rows(rows[0]), rows[1], *parse_rows(rows[2]))
    assert whole == parsed(text).statements[0].definition.rows


def test_parts_of_a_model():
    assert parse_query(Source("", "risk: P(A) with seed = 1")).name.text == "risk"
    assert parse_query(Source("", "\n assert P(A) > 0")).is_assert
    assert len(parse_findings(Source("", "A, B = b; C\nD")).items) == 4
    with pytest.raises(CompileError, match="only one statement"):
        parse_query(Source("", "P(A); var B ~ 1"))


def test_a_half_typed_model_always_gives_a_tree():
    text = (STDLIB_FOLDER / "plant.bn").read_text(encoding="utf-8")
    counts = [len(parsed(text[:end]).statements) for end in range(0, len(text), 13)]
    assert counts == sorted(counts)


PIECES = [*'(){}[],;:|~=\n"?.#&', "var ", "query ", "for ", " in ", "if ", "->", "A", "1", " "]


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_bulk_parsing_finds_the_same_errors_in_any_text(text):
    errors, bulk_errors = parsed(text).errors, parsed(text, bulk=True).errors
    assert list(map(str, errors)) == list(map(str, bulk_errors))
