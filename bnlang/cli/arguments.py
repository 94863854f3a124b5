"""The commands, their options and their help."""

import argparse
from collections.abc import Callable
from functools import partial
from typing import Any

from bnlang.diagnostics import Error
from bnlang.installation import VERSION
from bnlang.planner.options import METHODS, check_option

_EXAMPLES = """examples:
  bnlang run std.asia
  bnlang run garden.bn -q "P(Weather | Wet)"
  bnlang explain alarm.bif -q "P(HR | BP = LOW)"

exit status: 0 done; 1 a fault in the model, query or data, or a false assert; 2 wrong usage"""

_MODEL = "a .bn file, a network in another format, or std.NAME"
_CASES = "a CSV, TSV, Parquet or xlsx file, or a folder of Parquet files"

# The options that mirror `with`: their placeholder and their help.
QUERY_OPTIONS = {
    "method": ("NAME", f"one of {', '.join(METHODS)} (default: auto)"),
    "time": ("SECONDS", "the time budget of each query (default: 30)"),
    "memory": ("SIZE", "the memory budget, such as 200MB (default: 4GB, or what is free)"),
    "samples": ("N", "stop a sampler after this many samples"),
    "tolerance": ("ERROR", "stop a sampler at this standard error (default: 0.001)"),
    "seed": ("N", "the seed of the random numbers (default: 0)"),
    "top": ("K", "how many best states mpe and map give (default: 1)"),
    "chains": ("N", "the chains of a Gibbs sampler (default: 32)"),
    "burn_in": ("N", "the sweeps that each chain discards (default: 200)"),
    "thin": ("N", "the sweeps for each sample kept (default: 1)"),
    "sampled": ("SHARE", "how much a collapsed sampler samples, from 0 to 1"),
    "damping": ("SHARE", "how much of its old message loopy keeps (default: 0.3)"),
    "iterations": ("N", "the most that loopy takes (default: 1000)"),
}
_COMMON_OPTIONS = ("method", "time", "memory", "samples", "tolerance", "seed")


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="bnlang",
        description="A small language for Bayesian networks.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"bnlang {VERSION}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, handler: str, summary: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=f"{summary.capitalize()}.")
        added.set_defaults(handler=handler)
        return added

    run = command("run", "queries:run", "answer a model's queries and check its asserts")
    _add_queries(run)

    check = command("check", "files:check", "report every error in models, without inference")
    check.add_argument("models", metavar="MODEL", nargs="+", help=_MODEL)
    _add_set(check)
    _add_json(check)

    explain = command(
        "explain", "queries:explain", "show how each query would be answered, and why"
    )
    _add_queries(explain)
    explain.add_argument("--trace", action="store_true", help="run it, and show each step")

    _add_sampling(command("sample", "cases:sample", "draw rows, with a column for each variable"))
    _add_prediction(command("predict", "cases:predict", "give each row of a table its posterior"))
    _add_fitting(command("fit", "cases:fit", "learn the ? tables from data, which may have gaps"))

    convert = command("convert", "files:convert", "write a model in another format")
    _add_model(convert)
    convert.add_argument("output", metavar="OUT", help="its ending picks the format")

    _add_drawing(command("draw", "drawing:draw", "draw the network with its posteriors"))

    table = command("table", "tables:table", "print variables' full tables")
    _add_model(table)
    table.add_argument("variables", metavar="VARIABLE", nargs="*", help="by default, all of them")
    _add_json(table)

    fmt = command("fmt", "formatting:fmt", "lay .bn files out in the one canonical way")
    fmt.add_argument("files", metavar="FILE", nargs="+", help="a file, a folder, or - for stdin")
    fmt.add_argument("--check", action="store_true", help="change nothing; exit 1 if a file would")

    lsp = command("lsp", "serving:lsp", "run the language server, on stdin and stdout")
    lsp.add_argument("--stdio", action="store_true", help="the default; some editors pass it")

    command("library", "files:library", "list the models of the standard library")
    return parser


def _add_sampling(parser: argparse.ArgumentParser) -> None:
    _add_model(parser)
    parser.add_argument("-n", metavar="N", type=_count, required=True, help="how many rows")
    _add_given(parser)
    _add_table_output(parser)
    parser.add_argument("--seed", metavar="N", type=_option("seed"), help="default: a fresh one")
    _add_query_options(parser, "time", "memory")
    _add_scheduler(parser)


def _add_prediction(parser: argparse.ArgumentParser) -> None:
    _add_model(parser)
    parser.add_argument("cases", metavar="CASES", help=_CASES)
    parser.add_argument(
        "--target", metavar="VARIABLE", action="append", required=True, help="may be repeated"
    )
    _add_table_output(parser)
    _add_query_options(parser, *_COMMON_OPTIONS)
    _add_scheduler(parser)


def _add_fitting(parser: argparse.ArgumentParser) -> None:
    _add_model(parser)
    parser.add_argument("cases", metavar="CASES", help=_CASES)
    parser.add_argument("-o", "--output", metavar="FITTED", required=True, help="such as fitted.bn")
    add = partial(parser.add_argument, metavar="N")
    add(
        "--prior",
        type=float,
        default=1,
        help="the weight of a uniform prior in each row (default: 1)",
    )
    add(
        "--hidden",
        metavar="VARIABLE",
        action="extend",
        nargs="+",
        default=[],
        help="never observed",
    )
    add("--update", type=float, help="adjust the written tables too, as if from N earlier cases")
    add("--restarts", type=_count, help="random starts of EM (default: 8 with hidden variables)")
    add("--iterations", type=_option("iterations"), help="the most that EM takes (default: 1000)")
    add(
        "--tolerance",
        metavar="GAIN",
        type=_option("tolerance"),
        help="stop EM at this gain in log-likelihood for each case (default: 1e-9)",
    )
    _add_json(parser)
    _add_query_options(parser, "memory", "seed")
    _add_scheduler(parser)


def _add_table_output(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        help="a .csv, .tsv or .parquet file (default: CSV on stdout)",
    )


def _add_scheduler(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="spread the work over a Dask cluster"
    )


def _add_drawing(parser: argparse.ArgumentParser) -> None:
    _add_model(parser)
    parser.add_argument(
        "-o", "--output", metavar="OUT", required=True, help="a .svg, .png or .dot file"
    )
    _add_given(parser)
    parser.add_argument("--cliques", action="store_true", help="draw the junction tree instead")
    parser.add_argument(
        "--around",
        metavar="VARIABLE",
        action="append",
        default=[],
        help="draw only the part near this variable; may be repeated",
    )
    parser.add_argument(
        "--depth", metavar="N", type=int, default=1, help="how many arcs near is (default: 1)"
    )
    _add_query_options(parser, *_COMMON_OPTIONS)


def _add_given(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--given", metavar="EVIDENCE", help='such as "Wet, do(Hose = true)"')


def _add_queries(parser: argparse.ArgumentParser) -> None:
    _add_model(parser)
    parser.add_argument(
        "-q",
        "--query",
        action="append",
        help="a query to use instead of the file's own; may be repeated",
    )
    parser.add_argument(
        "--evidence",
        metavar="FILE",
        help="evidence for every query: a UAI .evid file, or a table of variable and value",
    )
    _add_json(parser)
    _add_query_options(parser, *QUERY_OPTIONS)
    _add_scheduler(parser)


def _add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=_MODEL)
    _add_set(parser)


def _add_set(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--set",
        metavar="NAME=VALUE",
        type=_assignment,
        action="append",
        default=[],
        help="override a param of the model; may be repeated",
    )


def _add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="write one JSON object")


def _add_query_options(parser: argparse.ArgumentParser, *names: str) -> None:
    group = parser.add_argument_group("inference (a query's own `with` wins over these)")
    for name in names:
        placeholder, text = QUERY_OPTIONS[name]
        group.add_argument(
            f"--{name.replace('_', '-')}", metavar=placeholder, type=_option(name), help=text
        )


def query_options(arguments: argparse.Namespace) -> dict[str, Any]:
    given = {name: getattr(arguments, name, None) for name in QUERY_OPTIONS}
    return {name: value for name, value in given.items() if value is not None}


def _option(name: str) -> Callable[[str], Any]:
    def convert(text: str) -> Any:
        try:
            return check_option(name, _number_or_text(text))
        except Error as error:
            [fault] = error.diagnostics
            message = f"{fault.message}; {fault.hint}" if fault.hint else fault.message
            raise argparse.ArgumentTypeError(message) from None

    return convert


def _count(text: str) -> int:
    number = _number_or_text(text)
    if isinstance(number, str) or not 0 <= number < 1e18 or number % 1:
        raise argparse.ArgumentTypeError(f"{text} is not a whole number, 0 or more")
    return int(number)


def _number_or_text(text: str) -> float | str:
    try:
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        return text


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (equals and name.strip() and value.strip()):
        raise argparse.ArgumentTypeError(f"{text} should be NAME=VALUE, such as rate=0.02")
    return name.strip(), value.strip()
