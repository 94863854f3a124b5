"""`bnlang draw`."""

from argparse import Namespace

from bnlang.api.drawing import check_destination
from bnlang.cli.arguments import query_options
from bnlang.cli.queries import load_model
from bnlang.cli.terminal import progress


def draw(arguments: Namespace) -> bool:
    check_destination(arguments.output)  # before any long inference
    model = load_model(arguments)
    with progress("drawing"):
        drawing = model.draw(
            arguments.given,
            around=arguments.around,
            depth=arguments.depth,
            cliques=arguments.cliques,
            **query_options(arguments),
        )
        drawing.save(arguments.output)
    return True
