"""Generated models for tests, each with its whole joint table worked out apart from bnlang."""

import itertools
from dataclasses import dataclass, field

import numpy as np
from hypothesis import strategies as st

import bnlang

seeds = st.integers(0, 2**32 - 1)


@dataclass
class Sketch:
    """Variable i is named `V{i}`, and its states `s0`, `s1`, ..."""

    sizes: list
    tables: dict = field(default_factory=dict)  # variable -> (parents, table)
    factors: list = field(default_factory=list)  # (scope, table)

    def joint(self, replaced=None):
        """The weight of every joint state. `replaced` gives some variables other tables."""
        tables = {**self.tables, **(replaced or {})}
        operands = [np.ones(self.sizes), list(range(len(self.sizes)))]
        for variable, (parents, table) in tables.items():
            operands += [table, [*parents, variable]]
        for scope, table in self.factors:
            operands += [table, list(scope)]
        return np.einsum(*operands, operands[1])

    def along(self, variable, weights):
        """`weights`, shaped to multiply the joint table."""
        return np.reshape(weights, [-1 if v == variable else 1 for v in range(len(self.sizes))])

    def text(self, order=None):
        lines = []
        for variable in range(len(self.sizes)) if order is None else order:
            states = ", ".join(f"s{state}" for state in range(self.sizes[variable]))
            parents, table = self.tables[variable]
            body = f"| {_rows(parents, table)}" if parents else f"~ {table.tolist()}"
            lines.append(f"var V{variable}: {{{states}}} {body}")
        lines += [f"factor {_rows(scope, table)}" for scope, table in self.factors]
        return "\n".join(lines)

    def model(self):
        return bnlang.compile(self.text())


def _rows(scope, table):
    rows = [
        f"{', '.join(f's{state}' for state in states)} -> {table[states].tolist()}"
        for states in np.ndindex(table.shape[: len(scope)])
    ]
    return f"{', '.join(f'V{v}' for v in scope)} {{ {'; '.join(rows)} }}"


def sketch(rng, count=None, is_polytree=False, has_factors=False, zeros=0.25):
    """A small network with zeros, ties, equal tables, one-state variables and unconnected parts."""
    count = count or int(rng.integers(2, 8))
    drawn = Sketch(rng.choice([1, 2, 2, 2, 3, 3, 4], count).tolist())
    part, known = list(range(count)), {}
    for variable in range(count):
        parents = []
        for parent in rng.permutation(variable)[: rng.integers(4)].tolist():
            if not is_polytree or part[parent] != part[variable]:
                parents.append(parent)
                part = [part[variable] if p == part[parent] else p for p in part]
        shape = tuple(drawn.sizes[v] for v in (*parents, variable))
        if shape not in known or rng.random() < 0.5:
            weights = _weights(rng, shape, zeros)
            weights[weights.sum(axis=-1) == 0] = 1
            known[shape] = weights / weights.sum(axis=-1, keepdims=True)
        drawn.tables[variable] = (parents, known[shape])
    for _ in range(rng.integers(1, 4) if has_factors else 0):
        scope = rng.permutation(count)[: 1 if is_polytree else rng.integers(1, 4)].tolist()
        weights = 3 * _weights(rng, [drawn.sizes[v] for v in scope], zeros / 2)
        drawn.factors.append((scope, weights if weights.any() else weights + 1))
    return drawn


def _weights(rng, shape, zeros):
    has_ties = rng.random() < 0.5
    weights = rng.integers(1, 3, shape).astype(float) if has_ties else rng.random(shape) + 0.05
    return weights * (rng.random(shape) >= zeros * rng.integers(3))


def random_evidence(rng, drawn, share=0.3):
    """Evidence as data, and the weights that it gives the joint table."""
    evidence, weights = {}, 1.0
    for variable, size in enumerate(drawn.sizes):
        if rng.random() < share:
            state = rng.integers(size)
            evidence[f"V{variable}"] = f"s{state}"
            weights = weights * drawn.along(variable, np.arange(size) == state)
    return evidence, weights


def grid_tables(side, seed=0, states=2):
    """Each cell depends on the one above and the one to its left: treewidth about `side`."""
    rng, tables = np.random.default_rng(seed), {}
    for row, column in itertools.product(range(side), repeat=2):
        parents = [f"C{r}_{c}" for r, c in ((row - 1, column), (row, column - 1)) if min(r, c) >= 0]
        table = rng.dirichlet(np.ones(states) * 2, (states,) * len(parents))
        tables[f"C{row}_{column}"] = {
            "states": list("abcd"[:states]),
            "parents": parents,
            "table": table,
        }
    return tables
