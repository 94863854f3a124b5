"""Writes a network in the format that the ending of a path names."""

from importlib import import_module
from pathlib import Path

from bnlang.diagnostics import Error
from bnlang.formats.endings import format_of, is_directed_format
from bnlang.formats.files import MAX_FILE_BYTES, atomic_writer
from bnlang.network import Network

_WRITTEN_FORMATS = ("bn", "bif", "xmlbif", "net", "xdsl", "uai")


def write_network(network: Network, path: Path) -> list[str]:
    """Save `network`. Returns notes for the user on whatever the format could not keep."""
    name = format_of(path)
    if name not in _WRITTEN_FORMATS:
        hint = "end the name in .bn, .bif, .xmlbif, .bifxml, .net, .xdsl or .uai (then .gz to zip)"
        raise Error(
            f"cannot write {path}: its ending names no format that bnlang writes", hint=hint
        )
    if network.potentials and is_directed_format(path):
        message = f"cannot write {path}: {name.upper()} cannot hold the factors of a Markov network"
        raise Error(message, hint="write .bn or .uai")
    if not network.visible:
        raise Error(f"cannot write {path}: the model has no variables")
    notes: list[str] = []
    size = 0
    with atomic_writer(path) as file:
        for line in import_module(f"bnlang.formats.{name}").write(network, notes):
            size += file.write(f"{line}\n".encode())
    if size > MAX_FILE_BYTES:
        notes.append(f"{path} holds more than the {MAX_FILE_BYTES // 2**20} MB that bnlang reads")
    return notes
