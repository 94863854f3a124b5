"""What was dropped and absorbed before anything was planned."""

from collections.abc import Iterator, Sequence

from bnlang.api.display import format_number
from bnlang.api.lowering import intervened
from bnlang.api.tracing.naming import Naming
from bnlang.api.tracing.report import Section, Step
from bnlang.diagnostics import listed
from bnlang.engines.problem import reduce_network
from bnlang.network import Network


def pruning(naming: Naming, model: Network, is_exact: bool) -> Section:
    """Samplers differ in what they make of zeros and of separate parts, so that is left unsaid."""
    network, request = naming.network, naming.request
    relevant = naming.visible(naming.relevant)
    evidence = "absorbed into the tables" if is_exact else "evidence"
    steps = [
        *_listing(
            "intervened", "given a new table by do", naming.names(intervened(network, model))
        ),
        *_listing(
            "evidence", evidence, list(dict.fromkeys(f.text for f in request.findings if f.text))
        ),
        *_listing("barren", "barren, so dropped", naming.names(set(model.visible) - set(relevant))),
    ]
    if is_exact:
        problem, observed = naming.problem, {finding.variable for finding in request.findings}
        narrowed = [v for v in relevant if v in problem.domains and v not in observed]
        apart = [v for v in relevant if v not in problem.sizes and len(problem.domain(v)) > 1]
        steps += _listing("narrowed", "narrowed by zeros", [_left(naming, v) for v in narrowed])
        steps += _listing("separated", "separated from the query, so dropped", naming.names(apart))
        steps += _listing("constant", "constant, so dropped", _constants(naming))
        steps += _listing("left", "left", naming.names(naming.visible(problem.sizes)))
    return Section("Pruning", () if steps else ["There is nothing to prune."], steps)


def _listing(kind: str, text: str, items: Sequence[str]) -> Iterator[Step]:
    if items:
        yield Step(kind, text, {"items": list(items)}, listed(items))


def _constants(naming: Naming) -> list[str]:
    """Tables that the evidence leaves one entry of. Without them, weights are off by a factor."""
    request = naming.request
    if request.needs_total or not request.findings:
        return []
    whole = Naming(request, reduce_network(request.network, request.findings, request.targets))
    return [
        f"{whole.factor(leaf)} = {format_number(float(table))}"
        for leaf, (scope, table, _) in enumerate(whole.problem.factors)
        if not scope and table != 1
    ]


def _left(naming: Naming, variable: int) -> str:
    return f"{naming.name(variable)} to {listed(naming.states(variable), 'or')}"
