"""The built-in functions, and the errors for a form that stands in the wrong place."""

from bnlang.compiler.values.terms import FAMILIES
from bnlang.diagnostics import CompileError, counted, suggest
from bnlang.syntax import tree

QUESTIONS = ("P", "marginals", "mpe", "map", "E", "entropy", "Z", "independent")
EVIDENCE_FORMS = ("likelihood", "jeffrey", "do")
DISTRIBUTION_FORMS = ("weights", *FAMILIES)
GATES = ("noisy_or", "noisy_max")

# The number of arguments; None for any.
_VALUE_FUNCTIONS: dict[str, int | None] = {
    **dict.fromkeys(("abs", "exp", "log", "sqrt", "sigmoid"), 1),
    **dict.fromkeys(("min", "max", "any", "all", "count", "sum")),
    "near": 3,
}
FUNCTIONS = (*_VALUE_FUNCTIONS, *DISTRIBUTION_FORMS, *QUESTIONS, *EVIDENCE_FORMS)
_PLACES: dict[type, str] = {
    tree.ListLiteral: "a list is a distribution, but a single value is needed here",
    tree.MapLiteral: "a map is a distribution, but a single value is needed here",
    tree.SetLiteral: "a set can follow `in`, but a single value is needed here",
    tree.Binary: "a range can follow `in`, but a single value is needed here",
    tree.Star: "* stands only alone in marginals, mpe, map, P, entropy and Z",
    tree.Redraw: "~ stands in a query only inside do(...)",
    tree.Otherwise: "`else` cannot stand here",
    tree.Wildcard: "_ cannot stand here",
}


class NotACondition(CompileError):
    """`likelihood`, `jeffrey` or `do` stands where only a value can."""


def misplaced(node: tree.Expression) -> CompileError:
    return CompileError(_PLACES.get(type(node), "this cannot stand here"), node.span)


def check_function(call: tree.Call) -> None:
    """Raise unless the call is of a function that gives a value."""
    name, span = call.function.text, call.span
    if name in QUESTIONS:
        hint = "questions stand in `query` and `assert`, and never inside each other"
        raise CompileError(f"{name}(...) cannot stand here", span, hint)
    if name in EVIDENCE_FORMS:
        hint = "it stands by itself to the right of |"
        raise NotACondition(f"{name}(...) is evidence, not a condition", span, hint)
    if name in DISTRIBUTION_FORMS:
        hint = "a distribution follows ~ or ->"
        raise CompileError(f"{name}(...) is a distribution, but a value is needed here", span, hint)
    if name in GATES:
        raise CompileError(f"{name} takes rows", span, f"write {name} {{ Cause -> 0.8 }}")
    if name not in _VALUE_FUNCTIONS:
        hint = suggest(name, FUNCTIONS, "functions")
        if name.lower() == "bernoulli":
            hint = "write the probability alone: var X ~ 0.3"
        raise CompileError(f"there is no function {name}", call.function.span, hint)
    refuse_evidence(call)


def refuse_evidence(call: tree.Call) -> None:
    if call.given:
        message = f"{call.function.text} takes no evidence"
        raise CompileError(message, call.given[0].span, "for either of two, write `or` and not |")


def check_argument_count(call: tree.Call, count: int) -> None:
    name = call.function.text
    needed = len(FAMILIES[name]) if name in FAMILIES else _VALUE_FUNCTIONS[name]
    if needed not in (None, count):
        parameters = FAMILIES.get(name, ("a", "b", "tolerance") if name == "near" else ("x",))
        message = f"{name} takes {counted(len(parameters), 'argument')}, not {count}"
        raise CompileError(message, call.span, f"write {name}({', '.join(parameters)})")
    if not count and name in ("min", "max"):
        raise CompileError(f"{name} of nothing has no value", call.span)
