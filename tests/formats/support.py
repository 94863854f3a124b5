from pathlib import Path

from bnlang.compiler import load_program
from bnlang.formats import read_network, write_network
from tests.oracle import posterior

SAMPLES = Path(__file__).parent / "samples"


def sample(name):
    return (SAMPLES / name).read_text(encoding="utf-8")


def read_string(folder, name, text):
    (folder / name).write_text(text, encoding="utf-8")
    return read_network(folder / name)


def saved_and_loaded(network, path):
    """The network as it is read back, and the writer's notes."""
    notes = write_network(network, path)
    return load_program(path).network, notes


def joint(network):
    return posterior(network, network.visible)


def variable(network, name):
    return network.variables[network.positions[name]]


def table(network, name):
    return network.conditionals[network.positions[name]].table
