"""Each engine behind one interface: names in, every marginal out."""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from networks import Evidence, Tables


class Engine(NamedTuple):
    solve: Callable[[Evidence], Any]
    flatten: Callable[[Any], Any]  # an outcome's marginals end to end, for checking; not timed


# Each of these loads the tables, and gives a function that starts an engine on them.
Starter = Callable[[], Engine]


def bnlang_engine(tables: Tables) -> Starter:
    import bnlang

    model = bnlang.from_tables(tables)
    return lambda: Engine(
        model.marginals, lambda result: [p for name in tables for p in result[name].values()]
    )


def pyagrum_network(tables: Tables) -> Any:
    import pyagrum

    network = pyagrum.BayesNet()
    for name, spec in tables.items():
        network.add(pyagrum.LabelizedVariable(name, "", list(spec["states"])))
    for name, spec in tables.items():
        for parent in reversed(spec["parents"]):  # pyAgrum's first axis varies fastest
            network.addArc(parent, name)
        network.cpt(name).fillWith(spec["table"].ravel().tolist())
    return network


def pyagrum_engine(tables: Tables, kind: str) -> Starter:
    import pyagrum

    network = pyagrum_network(tables)
    nodes = [network.idFromName(name) for name in tables]

    def start() -> Engine:
        engine = getattr(pyagrum, kind)(network)

        def solve(evidence: Evidence) -> list[Any]:
            engine.setEvidence(evidence)
            engine.makeInference()
            return [engine.posterior(node) for node in nodes]

        return Engine(solve, lambda found: np.concatenate([each.toarray() for each in found]))

    return start


def pgmpy_engine(tables: Tables) -> Starter:
    warnings.simplefilter("ignore", FutureWarning)
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.inference import VariableElimination
    from pgmpy.models import DiscreteBayesianNetwork

    network = DiscreteBayesianNetwork()
    network.add_nodes_from(tables)
    network.add_edges_from((p, name) for name, spec in tables.items() for p in spec["parents"])
    for name, spec in tables.items():
        parents, table = list(spec["parents"]), spec["table"]
        states = {member: list(tables[member]["states"]) for member in (name, *parents)}
        rows = table.reshape(-1, table.shape[-1]).T
        network.add_cpds(TabularCPD(name, len(rows), rows, parents, table.shape[:-1], states))

    def start() -> Engine:
        engine = VariableElimination(network)

        def marginal(name: str, evidence: Evidence) -> Any:
            if name in evidence:
                return [state == evidence[name] for state in tables[name]["states"]]
            return engine.query([name], evidence, show_progress=False).values

        return Engine(lambda given: [marginal(name, given) for name in tables], np.concatenate)

    return start


def compiled_knowledge_engine(tables: Tables, compiler: str) -> Starter:
    from ck.pgm import PGM
    from ck.pgm_circuit.marginals_program import MarginalsProgram
    from ck.pgm_compiler import NamedPGMCompiler

    network = PGM()
    variables = {name: network.new_rv(name, spec["states"]) for name, spec in tables.items()}
    for name in tables:
        family = [variables[member] for member in (name, *tables[name]["parents"])]
        entries = np.moveaxis(tables[name]["table"], -1, 0).ravel().tolist()
        network.new_factor(*family).set_dense().set_flat(*entries)
    indicators = {
        (name, state): indicator
        for name, variable in variables.items()
        for state, indicator in zip(tables[name]["states"], variable.indicators)
    }

    def start() -> Engine:
        program = MarginalsProgram(NamedPGMCompiler[compiler](network))

        def solve(evidence: Evidence) -> Any:
            program.compute_conditioned(*map(indicators.__getitem__, evidence.items()))
            return program.result_marginals

        return Engine(solve, np.concatenate)

    return start


def load_engine(name: str, tables: Tables) -> Starter:
    if name in ("LazyPropagation", "ShaferShenoyInference"):
        return pyagrum_engine(tables, name)
    if name.startswith("FE_"):
        return compiled_knowledge_engine(tables, name)
    return {"bnlang": bnlang_engine, "pgmpy": pgmpy_engine}[name](tables)
