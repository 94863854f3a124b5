"""The command that runs the language server."""

import logging
import os
import sys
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
    # pygls closes the stream that it is given, and the command line still flushes stdout.
    with open(sys.stdout.fileno(), "wb", closefd=False) as stdout:
        server.start_io(sys.stdin.buffer, stdout)
    return server.was_shut_down
