"""Rows drawn from a model, as Arrow tables."""

import secrets
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from bnlang.compiler import Program
from bnlang.diagnostics import Error
from bnlang.engines.decision import Planner
from bnlang.engines.jeffrey import JeffreyJob
from bnlang.engines.job import Job
from bnlang.engines.problem import NoWeight
from bnlang.engines.progress import report
from bnlang.engines.request import Request
from bnlang.engines.rows import RowDrawer
from bnlang.engines.workers import streamed
from bnlang.network.matching import observations
from bnlang.network.questions import Marginals
from bnlang.planner.budget import budget_of
from bnlang.planner.options import Options

_MOST_ROWS = 10**12


def fresh_seed() -> int:
    return secrets.randbits(32)


def sampled_tables(
    program: Program, count: int, evidence: Mapping[str, Any] | str | None, options: Options
) -> Iterator[pa.Table]:
    """Each column is a dictionary of its variable's states. The schema's metadata has the seed."""
    if (
        not isinstance(count, int | np.integer)
        or isinstance(count, bool)
        or not 0 <= count <= _MOST_ROWS
    ):
        raise Error(
            f"the number of rows must be a whole number from 0 to {_MOST_ROWS:,}, not {count}"
        )
    options = options.over(Options(seed=fresh_seed()))
    drawer = _drawer(program, int(count), evidence, options)
    variables = [program.network.variables[variable] for variable in program.network.visible]
    states = {v.states: pa.array(v.states, pa.string()) for v in variables}
    index = np.int8 if max(map(len, states)) <= 128 else np.int32
    kind = pa.dictionary(pa.from_numpy_dtype(index), pa.string())
    schema = pa.schema([(v.name, kind) for v in variables], metadata={"seed": str(options.seed)})
    done = 0
    for codes in streamed(drawer, drawer.units()):
        codes = codes.view(index) if codes.itemsize == index().itemsize else codes.astype(index)
        columns = [
            pa.DictionaryArray.from_buffers(
                kind, len(row), [None, pa.py_buffer(row)], states[v.states]
            )
            for row, v in zip(codes, variables)
        ]
        yield pa.Table.from_arrays(columns, schema=schema)
        done += codes.shape[1]
        report("sampling", done / count)
    if not count:
        yield schema.empty_table()


def _drawer(
    program: Program, count: int, evidence: Mapping[str, Any] | str | None, options: Options
) -> RowDrawer:
    network, planner = program.network, Planner()
    is_text = isinstance(evidence, str)
    question = (
        program.compile_evidence(evidence) if isinstance(evidence, str) else Marginals(network, ())
    )
    observed = {} if is_text or evidence is None else observations(network, evidence)  # type: ignore[arg-type]
    request = Request(question.network, question.findings)
    job = Job(request, options, planner)
    try:
        if question.jeffrey:
            job = JeffreyJob(request, options, planner, question.jeffrey, 0).as_likelihood({})
        return RowDrawer(job.under(observed), budget_of(options), count, options.seed or 0)
    except NoWeight:
        raise job.impossible(observed) from None
