"""Makes the context in which a template's body is read."""

from bnlang.compiler.binding.expressions import Binder
from bnlang.compiler.binding.symbols import (
    Binding,
    Context,
    Deferred,
    Instantiation,
    Space,
    TemplateSymbol,
    declared_heads,
)
from bnlang.diagnostics import CompileError, counted
from bnlang.syntax import tree


def template_symbol(statement: tree.Template, context: Context) -> TemplateSymbol:
    heads = frozenset(declared_heads(statement.body.statements))
    seen: set[str] = set()
    for parameter in statement.parameters:
        if parameter.text in seen | heads:
            message = f"{parameter.text} is declared twice in the template {statement.name.text}"
            raise CompileError(message, parameter.span, "rename one of them")
        seen.add(parameter.text)
    return TemplateSymbol(context.space.prefix + statement.name.text, statement, context, heads)


def instantiate(use: tree.Use, caller: Context, binder: Binder) -> tuple[TemplateSymbol, Context]:
    template = binder.follow(use.template, caller)
    if not isinstance(template, TemplateSymbol):
        raise binder.misuse(template, use.template, "template")
    _refuse_recursion(use, template, caller)
    parameters = [parameter.text for parameter in template.statement.parameters]
    arguments = list(binder.items(use.arguments, caller))
    if len(arguments) != len(parameters):
        message = f"{template.name} takes {counted(len(parameters), 'argument')}"
        hint = f"write {use.template.span.text}({', '.join(parameters)})"
        raise CompileError(f"{message}, not {len(arguments)}", use.span, hint)
    home = template.context
    bindings: dict[str, Binding] = {
        name: value for name, value in home.bindings.items() if name not in template.heads
    }
    for name, (argument, context) in zip(parameters, arguments):
        bindings[name] = _argument(name, argument, context)
    prefix = binder.full_name(use.name, caller) + "."
    made = Instantiation(use, template, caller)
    space = Space(prefix, caller.space.module, home.space, template.heads, made)
    return template, Context(space, bindings, caller.repeats, caller.depth + 1)


def _argument(name: str, expression: tree.Expression, context: Context) -> Deferred:
    """An argument that is only passed on is read at its origin, not through every level."""
    passed = context.bindings.get(expression.text) if isinstance(expression, tree.Name) else None
    if isinstance(passed, Deferred) and passed.role == "template argument":
        expression, context = passed.expression, passed.context
    return Deferred("template argument", name, expression, context)


def _refuse_recursion(use: tree.Use, template: TemplateSymbol, caller: Context) -> None:
    path = [template.name]
    while made := caller.space.use:
        path.append(made.template.name)
        if made.template.statement is template.statement:
            message = f"the template {template.name} uses itself: {' -> '.join(reversed(path))}"
            raise CompileError(message, use.span, "there is no recursion; write a loop")
        caller = made.caller
