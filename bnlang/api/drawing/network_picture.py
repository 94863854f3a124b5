"""The network as cards, arcs, factors and a box for each instance of a template."""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from bnlang.api.drawing import dot
from bnlang.api.drawing.cards import UNMARKED, Entry, card
from bnlang.api.drawing.drawing import Drawing
from bnlang.api.drawing.scene import MOST_LINKS, MOST_NODES, Scene, require_room, within
from bnlang.api.prepared import PreparedQuery
from bnlang.compiler.binding.symbols import GroupSymbol
from bnlang.compiler.queries import Ask, Query
from bnlang.diagnostics import counted
from bnlang.engines.decision import Planner
from bnlang.network import Network, Scope
from bnlang.network.full_table import visible_parents
from bnlang.planner.options import Options

_CUT_ARC = (
    f'[style=dashed, color="{dot.INTERVENED.border}", arrowhead=nonetee, arrowsize=1, class="cut"]'
)
_FACTOR = (
    f'[style=filled, fillcolor="{dot.INK}", width=0.13, height=0.13, label="", class="factor"]'
)
_GROUP_FILLS = ("#f1f4f8", "#e4eaf1")  # by depth, in turn
_DEEPEST_BOX = 8


class Posteriors(NamedTuple):
    entries: Mapping[str, Sequence[Entry]]
    caption: list[str]


class NetworkPicture:
    """The part of a scene that is shown. Making one refuses a part too large to lay out."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        network, model = scene.network, scene.program.network
        if not scene.centres:
            require_room({"variable": (len(model.visible), MOST_NODES)})
        arcs = _arcs_into(network, model.visible)
        self.cut = set(_arcs_into(model, scene.intervened)).difference(arcs)
        arcs += sorted(self.cut)
        factors = [_visible_scope(network, factor.scope) for factor in network.potentials]
        links = [*arcs, *factors]
        near = within(links, scene.centres, scene.depth) if scene.centres else set(model.visible)
        self.shown = tuple(sorted(near))
        self.arcs = [arc for arc in arcs if near.issuperset(arc)]
        self.factors = [scope for scope in factors if scope and near.issuperset(scope)]
        self.links_out = Counter(v for link in links if not near.issuperset(link) for v in link)
        lines = len(self.arcs) + sum(map(len, self.factors))
        require_room({"variable": (len(near), MOST_NODES), "arc": (lines, MOST_LINKS)})

    def posteriors(self, options: Options) -> Posteriors:
        """Of the variables shown alone, so that a part of a huge model is quick."""
        scene = self.scene
        if unknown := scene.program.unknown_tables:
            name = scene.network.variables[unknown[0].variables[0]].name
            return Posteriors(
                {}, [f"No probabilities: the table of {name} is still to be learned."]
            )
        query = Query("marginals", Ask(replace(scene.question, variables=self.shown), None))
        result = PreparedQuery(query, scene.program.network, options, Planner()).answer({})
        fields = result.to_dict()
        fields["p"] = fields["marginals"]
        kinds: list[str] = [kind for kind in ("p", "stderr", "lower", "upper") if kind in fields]
        entries = {
            name: [{kind: fields[kind][name][state] for kind in kinds} for state in states]
            for name, states in fields["p"].items()
        }
        opening = f"Posteriors given {scene.given}." if scene.given else "Prior probabilities."
        return Posteriors(entries, [opening, *(f"An {note}." for note in result._notes())])

    def drawing(self, posteriors: Posteriors) -> Drawing:
        cards = {v: self._card(v, posteriors) for v in self.shown}
        statements = [*self._boxed(cards), *self._links(), *self._full_names()]
        caption, total = list(posteriors.caption), len(self.scene.program.network.visible)
        if self.cut.intersection(self.arcs):
            caption.append("A dashed arc is cut by an intervention.")
        if self.factors:
            caption.append("A black square is a factor.")
        if len(cards) < total:
            caption.append(f"Showing {len(cards):,} of {total:,} variables; all of them count.")
        if any(map(self._groups, cards)):  # arcs need room to pass between the boxes
            statements.append("graph [ranksep=0.7]")
        return Drawing(dot.graph(statements, caption, len(cards)), counted(len(cards), "variable"))

    def _card(self, place: int, posteriors: Posteriors) -> str:
        variable, mark = self.scene.network.variables[place], self.scene.marks.get(place, UNMARKED)
        hidden = self.links_out[place]
        footnote = f"+ {counted(hidden, 'link')} not shown" if hidden else ""
        entries = posteriors.entries.get(variable.name)
        name = _inside(self._groups(place), variable.name)
        return card(f"v{place}", name, variable.states, entries, mark, footnote)

    def _full_names(self) -> Iterator[str]:
        for place in self.shown:
            name = self.scene.network.variables[place].name
            if self._groups(place) or dot.shortened(name) != name:
                yield dot.tooltip(f"v{place}", name)

    def _links(self) -> Iterator[str]:
        for arc in self.arcs:
            yield f"v{arc[0]} -> v{arc[1]} {_CUT_ARC * (arc in self.cut)}".rstrip()
        for number, (first, *others) in enumerate(self.factors):
            yield f"f{number} {_FACTOR}"
            yield f"v{first} -> f{number} [dir=none]"
            yield from (f"f{number} -> v{other} [dir=none]" for other in others)

    def _boxed(self, cards: Mapping[int, str]) -> Iterator[str]:
        paths = {variable: self._groups(variable) for variable in cards}
        rank = {
            path: place
            for place, path in enumerate(dict.fromkeys(itertools.chain(*paths.values())))
        }
        opened: list[str] = []
        for variable in sorted(cards, key=lambda v: [rank[group] for group in paths[v]]):
            path = paths[variable]
            while opened != path[: len(opened)]:
                opened.pop()
                yield "}"
            for group in path[len(opened) :]:
                style = _box_style(_inside(opened, group), len(opened))
                yield f"subgraph cluster_{rank[group]} {{ {style}"
                opened.append(group)
            yield cards[variable]
        yield from "}" * len(opened)

    def _groups(self, variable: int) -> list[str]:
        """The instances and named imports that hold a variable, outermost first."""
        names, name = self.scene.program.declared_names, self.scene.network.variables[variable].name
        declared = names.declared if names else {}
        prefixes = (name[:place] for place, letter in enumerate(name) if letter == ".")
        groups = [
            p for p in prefixes if p in declared and isinstance(declared[p].symbol, GroupSymbol)
        ]
        return groups[:_DEEPEST_BOX]


def _inside(boxes: Sequence[str], name: str) -> str:
    """A name without the part that the boxes around it spell out."""
    return name.removeprefix(f"{boxes[-1]}.") if boxes else name


def _box_style(name: str, depth: int) -> str:
    label = dot.table([[dot.cell(dot.shortened(name), colour=dot.FAINT_INK, bold=True)]])
    colours = f'color="#c3ccd6", fillcolor="{_GROUP_FILLS[depth % 2]}"'
    return f'graph [style="rounded,filled", {colours}, margin=10, labelloc="t", label=<{label}>]'


def _arcs_into(network: Network, children: Sequence[int]) -> list[tuple[int, int]]:
    place = network.positions
    return [(place[name], child) for child in children for name in network.variables[child].parents]


def _visible_scope(network: Network, scope: Scope) -> Scope:
    members = (
        visible_parents(network, v) if network.variables[v].is_helper else (v,) for v in scope
    )
    return tuple(sorted(set(itertools.chain(*members))))
