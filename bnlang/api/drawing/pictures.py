"""From a model and what a user asks for, to a drawing."""

from collections.abc import Iterable
from dataclasses import replace
from numbers import Integral

from bnlang.api.display import Row, Sheet, as_html
from bnlang.api.drawing import graphviz
from bnlang.api.drawing.clique_picture import CliquePicture
from bnlang.api.drawing.drawing import Drawing
from bnlang.api.drawing.network_picture import NetworkPicture, Posteriors
from bnlang.api.drawing.scene import Scene, require_room
from bnlang.api.prepared import Evidence
from bnlang.compiler import Program
from bnlang.diagnostics import Error, counted, listed
from bnlang.network.matching import findings_of, observations, variable_named
from bnlang.network.questions import Marginals
from bnlang.planner.options import Options

# Merely looking at a model in a notebook must be quick.
_GLANCE_OPTIONS = Options(method="exact", time=0.5, memory=200_000_000)
_GLANCE_NODES, _GLANCE_ARCS, _GLANCE_SECONDS, _GLANCE_ROWS = 80, 200, 5.0, 20


def draw(
    program: Program,
    evidence: Evidence | str | None,
    around: Iterable[str] | str,
    depth: int,
    cliques: bool,
    options: Options,
) -> Drawing:
    scene = _scene(program, evidence, around, depth)
    if cliques:
        return CliquePicture(scene).drawing()
    picture = NetworkPicture(scene)
    return picture.drawing(picture.posteriors(options))


def notebook_bundle(program: Program) -> dict[str, str]:
    """The picture if that is quick, or else the first variables and the reason."""
    try:
        return {"image/svg+xml": _glance(program)}
    except Error as error:
        [fault, *_] = error.diagnostics
        reason = f"No picture here: {fault.message}" + (f"; {fault.hint}" if fault.hint else "")
        return {"text/html": as_html(_summary(program, reason))}


def _scene(
    program: Program, evidence: Evidence | str | None, around: Iterable[str] | str, depth: int
) -> Scene:
    network = program.network
    if not network.visible:
        raise Error("this model has no variables to draw")
    if not isinstance(depth, Integral) or depth < 0:
        raise Error(f"depth must be a whole number from 0 up, not {depth}")
    names = around if isinstance(around, Iterable) and not isinstance(around, str) else [around]
    centres = tuple(variable_named(network, str(name)) for name in names)
    question, given = Marginals(network, network.visible), ""
    if isinstance(evidence, str):
        if given := " ".join(evidence.split()):
            question = program.compile_evidence(evidence)
    elif evidence is not None:
        question = replace(question, findings=findings_of(network, observations(network, evidence)))
        given = ", ".join(finding.text for finding in question.findings)
    return Scene(program, question, given, centres, depth)


def _glance(program: Program) -> str:
    graphviz.installed_in()
    require_room({"variable": (len(program.network.visible), _GLANCE_NODES)})
    picture = NetworkPicture(_scene(program, None, (), 1))
    require_room({"arc": (len(picture.arcs) + len(picture.factors), _GLANCE_ARCS)})
    try:
        posteriors = picture.posteriors(_GLANCE_OPTIONS)
    except Error:
        posteriors = Posteriors({}, ["No probabilities at a glance: model.draw() works them out."])
    return graphviz.render(picture.drawing(posteriors).dot, "svg", _GLANCE_SECONDS).decode()


def _summary(program: Program, reason: str) -> Sheet:
    network = program.network
    variables = [network.variables[place] for place in network.visible[:_GLANCE_ROWS]]
    rows = [Row((v.name, listed(v.states), listed(v.parents)), "") for v in variables]
    left_out = len(network.visible) - len(rows)
    notes = [f"... and {left_out:,} more"] * bool(left_out) + [reason]
    title = f"A model of {counted(len(network.visible), 'variable')}"
    return Sheet(title, ("variable", "states", "parents"), rows, notes)
