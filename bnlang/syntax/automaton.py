"""Runs Lark's LALR tables, one token at a time.

Lark's own loop calls back for every reduction. Most only hand an operand up a level of precedence,
ten for a lone name, and passing over those calls saves a third of the time to parse.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from lark import Lark
from lark.grammar import Rule

from bnlang.syntax.tokens import Token


class Rejected(Exception):
    """The token cannot stand here."""


class _Reduction(NamedTuple):
    size: int
    origin: str
    build: Callable[[list[Any]], Any] | None  # None if the one part stands for the whole


class Tables:
    """For each state and symbol, the next state or a reduction."""

    def __init__(self, grammar: Lark) -> None:
        own = grammar.parse_interactive("").parser_state.parse_conf
        reductions = {
            rule: _Reduction(len(rule.expansion), str(rule.origin.name), _builder(rule, build))
            for rule, build in own.callbacks.items()
            if isinstance(rule, Rule)
        }
        self.start: int = own.start_state
        self.end: int = own.end_state
        self.actions: dict[int, dict[str, Any]] = {
            state: {str(symbol): reductions.get(to, to) for symbol, (_, to) in actions.items()}
            for state, actions in own.states.items()
        }


def _builder(rule: Rule, build: Callable[[list[Any]], Any]) -> Callable[[list[Any]], Any] | None:
    is_inlined = rule.options.expand1 and not rule.alias and not rule.options.empty_indices
    has_one_part = len(rule.expansion) == 1 and not rule.expansion[0].name.startswith("_")
    return None if is_inlined and has_one_part else build


class Automaton:
    """One parse. `values` holds the tokens and nodes that no rule has taken up yet."""

    def __init__(self, tables: Tables) -> None:
        self._actions, self._end = tables.actions, tables.end
        self._states = [tables.start]
        self.values: list[Any] = []

    def feed(self, token: Token) -> None:
        self._states.append(self._reduce_before(token.type))
        self.values.append(token)

    def finish(self) -> Any:
        self._reduce_before("$END")
        return self.values[-1]

    def pop(self) -> Any:
        self._states.pop()
        return self.values.pop()

    def accepts(self, terminal: str) -> bool:
        return terminal in self._actions[self._states[-1]]

    def expected(self) -> set[str]:
        """The terminals that would do here. LALR tables offer more, so each is tried."""
        offered = filter(str.isupper, self._actions[self._states[-1]])
        return set(filter(self._would_shift, offered))

    def _reduce_before(self, terminal: str) -> int:
        """Returns the state that the terminal then leads to."""
        actions, states, values = self._actions, self._states, self.values
        while type(action := actions[states[-1]].get(terminal)) is _Reduction:
            size, origin, build = action
            if build is None:
                states[-1] = actions[states[-2]][origin]
            else:
                first = len(values) - size
                values[first:] = [build(values[first:])]
                states[first + 1 :] = [actions[states[first]][origin]]
        if action is not None:
            return int(action)
        if terminal == "$END" and states[-1] == self._end:
            return self._end
        raise Rejected

    def _would_shift(self, terminal: str) -> bool:
        states = list(self._states)
        while type(action := self._actions[states[-1]].get(terminal)) is _Reduction:
            del states[len(states) - action.size :]
            states.append(self._actions[states[-1]][action.origin])
        return action is not None
