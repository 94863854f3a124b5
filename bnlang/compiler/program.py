"""A compiled model, and the ways to get one.

The passes are imported inside the functions: a network of another format starts without them.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING

from bnlang import formats
from bnlang.compiler.queries import Query
from bnlang.compiler.unknowns import UnknownTable, unknown_param
from bnlang.diagnostics import Source
from bnlang.formats.endings import format_of
from bnlang.network import Network
from bnlang.network.questions import Marginals

if TYPE_CHECKING:
    from bnlang.compiler.binding.symbols import Names
    from bnlang.compiler.expansion.loading import Loader
    from bnlang.syntax import tree

Params = Mapping[str, object] | None


@dataclass(frozen=True, eq=False)
class Program:
    """Compiling a further query changes nothing but caches, so threads may share a program."""

    network: Network
    source: Source | None = None
    queries: tuple[Query, ...] = ()
    unknown_tables: tuple[UnknownTable, ...] = ()
    declared_names: "Names | None" = field(default=None, repr=False)

    @cached_property
    def names(self) -> "Names":
        from bnlang.compiler.binding.symbols import Names

        if self.declared_names:
            return self.declared_names
        names = Names()
        names.adopt(self.network, names.root.space, None)
        return names

    def compile_query(self, text: str) -> Query:
        """A query or assert that could stand in the model's file. `query` may be left out."""
        from bnlang.compiler.passes import compile_query

        return compile_query(text, self.names, self.network)

    def compile_evidence(self, text: str) -> Marginals:
        """The question of every variable's marginal under a list of evidence."""
        from bnlang.compiler.passes import compile_evidence

        return compile_evidence(text, self.names, self.network)


def program_of(network: Network) -> Program:
    return Program(network)


def compile_text(
    text: str, *, params: Params = None, base: str | PathLike[str] | None = None
) -> Program:
    """The text may import `std.*`, and with `base` the files in that folder, but no others."""
    from bnlang.compiler.expansion.loading import Loader

    folder = None if base is None else Path(base)
    loader = Loader(fence=folder)
    return _compile(loader.from_text(text, "<text>", folder), loader, params)


def load_program(path: str | PathLike[str], *, params: Params = None) -> Program:
    """The model in a file of any format that bnlang reads, or `std.NAME`."""
    name = fspath(path)
    kind = format_of(Path(name))
    is_library = name.startswith("std.") and kind is None and Path(name).name == name
    if not is_library and kind != "bn":
        network = formats.read_network(Path(name))
        if params:
            raise unknown_param(next(iter(params)), [])
        return Program(network)

    from bnlang.compiler.expansion.loading import Loader

    loader = Loader()
    if is_library:
        return _compile(loader.from_library(name.removeprefix("std.")), loader, params)
    return _compile(loader.from_model_file(Path(name)), loader, params)


def _compile(file: "tree.File", loader: "Loader", params: Params) -> Program:
    from bnlang.compiler.passes import Compilation

    done = Compilation(file, loader, params or {})
    done.run()
    done.report.raise_any()
    assert done.network is not None
    return Program(done.network, file.source, done.queries, done.unknown_tables, done.names)
