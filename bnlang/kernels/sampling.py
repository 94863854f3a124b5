"""Draws, weighs and counts particles. `states[row, particle]` has a row for each variable.

A program is four flat arrays:

- `axes`: a ROW of the states, and its STRIDE;
- `tables`: an OFFSET into `numbers`, and a run of axes;
- `sites`: the ROW to draw, its SIZE, and a run of tables whose last axis, left out, is that row.
"""

import numpy as np
from numpy.random import Generator

from bnlang.kernels.arrays import Floats, Ints, States
from bnlang.kernels.jit import inlined, kernel, signed, unsigned

ROW, STRIDE = range(2)
OFFSET, FIRST_AXIS, END_AXIS = range(3)
SIZE, FIRST_TABLE, END_TABLE, MESSAGE = range(1, 5)
_FEW_STATES = 4  # up to here, one pass over the particles for each state is quicker


@kernel
def locate(table: Ints, axes: Ints, states: States, places: Ints) -> None:
    """Where in `numbers` each particle's entry of a table is."""
    offset = table[OFFSET]
    for particle in range(len(places)):
        places[particle] = offset
    for axis in range(table[FIRST_AXIS], table[END_AXIS]):
        row, stride = states[axes[axis, ROW]], axes[axis, STRIDE]
        for particle in range(len(places)):
            places[particle] += stride * row[particle]


@kernel
def draw(
    sites: Ints,
    tables: Ints,
    axes: Ints,
    numbers: Floats,
    states: States,
    log_weights: Floats,
    rng: Generator,
) -> None:
    """A site of one table holds cumulative probabilities. One of several holds numbers to
    multiply, and the sum that normalises them goes into the weight.
    """
    count = len(log_weights)
    places, chances = np.empty(count, np.int64), np.empty(count)
    for site in sites:
        drawn, size = states[site[ROW]], site[SIZE]
        _fill_uniform(chances, unsigned(rng.random() * 2.0**53))
        if site[END_TABLE] - site[FIRST_TABLE] == 1:
            locate(tables[site[FIRST_TABLE]], axes, states, places)
            _choose(numbers, places, size, chances, drawn)
            continue
        weights = np.ones(count * size)
        for table in range(site[FIRST_TABLE], site[END_TABLE]):
            locate(tables[table], axes, states, places)
            for particle in range(count):
                for state in range(size):
                    share = numbers[unsigned(places[particle] + state)]
                    weights[unsigned(particle * size + state)] *= share
        for particle in range(count):
            places[particle], total = particle * size, 0.0
            for place in range(particle * size, (particle + 1) * size):
                total += weights[unsigned(place)]
                weights[unsigned(place)] = total
            log_weights[particle] += np.log(total)
            chances[particle] *= total
        _choose(weights, places, size, chances, drawn)


@kernel
def _choose(cumulative: Floats, places: Ints, size: int, chances: Floats, drawn: States) -> None:
    """Each particle's state, from the row of running totals that starts at its place."""
    if size > _FEW_STATES:
        for particle in range(len(places)):
            drawn[particle] = _below(cumulative, places[particle], size, chances[particle])
        return
    for particle in range(len(places)):
        drawn[particle] = 0
    for state in range(size - 1):
        for particle in range(len(places)):
            drawn[particle] += cumulative[unsigned(places[particle] + state)] <= chances[particle]


@kernel
def _fill_uniform(chances: Floats, seed: int) -> None:
    """SplitMix64 (Steele, Lea and Flood, 2014). Unlike calls to `rng`, it becomes vector code."""
    for place in range(len(chances)):
        bits = seed + unsigned(place + 1) * unsigned(0x9E3779B97F4A7C15)
        bits = (bits ^ bits >> unsigned(30)) * unsigned(0xBF58476D1CE4E5B9)
        bits = (bits ^ bits >> unsigned(27)) * unsigned(0x94D049BB133111EB)
        chances[place] = signed((bits ^ bits >> unsigned(31)) >> unsigned(11)) * 2.0**-53


@inlined
def _below(cumulative: Floats, start: int, size: int, chance: float) -> int:
    """How many of the running totals `chance` has reached. Counting has no branch to mispredict."""
    state = 0
    while size > 16:
        half = size // 2
        state += half * (cumulative[unsigned(start + state + half - 1)] <= chance)
        size -= half
    found = state
    for place in range(start + state, start + state + size - 1):
        found += cumulative[unsigned(place)] <= chance
    return found


@inlined
def accumulate(logs: Floats, start: int, size: int) -> float:
    """Turn a run of log weights into cumulative probabilities, and return the log of their sum."""
    top, total = -np.inf, 0.0
    for place in range(start, start + size):
        top = max(top, logs[place])
    for place in range(start, start + size):
        total += np.exp(logs[place] - top) if logs[place] < top else 1.0
        logs[place] = total
    for place in range(start, start + size):
        logs[place] /= total
    return top + float(np.log(total))


@kernel
def weigh(tables: Ints, axes: Ints, numbers: Floats, states: States, log_weights: Floats) -> None:
    places = np.empty(len(log_weights), np.int64)
    for table in tables:
        locate(table, axes, states, places)
        for particle in range(len(places)):
            log_weights[particle] += numbers[unsigned(places[particle])]


@kernel
def count_states(tables: Ints, axes: Ints, states: States, weights: Floats, counts: Floats) -> None:
    """Add each particle's weight to its entry of each table in `counts`."""
    # Particles often agree, and would then each wait for the last one's sum. So take four tables.
    places = np.empty((4, len(weights)), np.int64)
    for first in range(0, len(tables), 4):
        some = min(4, len(tables) - first)
        for table in range(some):
            locate(tables[first + table], axes, states, places[table])
        for particle in range(len(weights)):
            for table in range(some):
                counts[unsigned(places[table, particle])] += weights[particle]


@kernel
def gibbs_sweeps(
    blocks: Ints,
    sites: Ints,
    tables: Ints,
    axes: Ints,
    numbers: Floats,
    state: Ints,
    thin: int,
    kept: States,
    rng: Generator,
) -> bool:
    """Fill each column of `kept` after `thin` sweeps. False if some block has no possible state.

    Block b is the sites from blocks[b] to blocks[b + 1], whose tables hold logs. It is drawn whole:
    each site is summed out in turn into its MESSAGE table, and then they are drawn backwards.
    """
    logs = np.empty(sites[:, SIZE].max())
    for sweep in range(kept.shape[1] * thin):
        for block in range(len(blocks) - 1):
            for site in range(blocks[block], blocks[block + 1]):
                if sites[site, MESSAGE] >= 0:
                    _sum_out(sites, site, tables, axes, numbers, state, logs)
            for site in range(blocks[block + 1] - 1, blocks[block] - 1, -1):
                if _conditional(sites, site, tables, axes, numbers, state, logs) == -np.inf:
                    return False
                state[sites[site, ROW]] = _below(logs, 0, sites[site, SIZE], rng.random())
        for row in range(len(state)):
            kept[row, sweep // thin] = state[row]
    return True


@kernel
def _sum_out(
    sites: Ints, site: int, tables: Ints, axes: Ints, numbers: Floats, state: Ints, logs: Floats
) -> None:
    """The message's first axis has no row: its stride is the number of entries."""
    offset, first_axis, end_axis = tables[sites[site, MESSAGE]]
    for entry in range(axes[first_axis, STRIDE]):
        rest = entry
        for axis in range(first_axis + 1, end_axis):
            state[axes[axis, ROW]], rest = divmod(rest, axes[axis, STRIDE])
        numbers[offset + entry] = _conditional(sites, site, tables, axes, numbers, state, logs)


@inlined
def _conditional(
    sites: Ints, site: int, tables: Ints, axes: Ints, numbers: Floats, state: Ints, logs: Floats
) -> float:
    size = sites[site, SIZE]
    for own in range(size):
        logs[own] = 0
    for table in range(sites[site, FIRST_TABLE], sites[site, END_TABLE]):
        place = tables[table, OFFSET]
        for axis in range(tables[table, FIRST_AXIS], tables[table, END_AXIS]):
            place += axes[axis, STRIDE] * state[axes[axis, ROW]]
        for own in range(size):
            logs[own] += numbers[place + own]
    return accumulate(logs, 0, size)
