"""The command that runs the language server."""

import logging
import os
from argparse import Namespace
from importlib.util import find_spec

from bnlang.diagnostics import Error


def lsp(arguments: Namespace) -> bool:
    """As the protocol asks, it fails if the client leaves without a shutdown."""
    if find_spec("pygls") is None:
        hint = 'in a clone of bnlang, run: pip install ".[lsp]"'
        raise Error("the language server needs pygls, which is not installed", hint=hint)

    from bnlang.lsp.server import Server

    if not os.environ.get("BNLANG_TRACEBACK"):  # pygls logs one for each request that is refused
        logging.getLogger("pygls").setLevel(logging.CRITICAL)
    server = Server()
    server.start_io()
    return server.was_shut_down
