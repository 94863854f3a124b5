"""Feeds damaged and absurd programs to the compiler and the formatter, and prints each fault.

    python -m tests.compiler.fuzzing [--first SEED] [--count N] [--thorough]

A fault is an exception that is no `bnlang.Error`, a hang, or a number that is not finite.
"""

import argparse
import json
import re
import resource
import signal
import sys
import traceback
import warnings
from contextlib import suppress
from pathlib import Path
from random import Random

import numpy as np

import bnlang
from bnlang import CompileError, Error
from bnlang.compiler import compile_text
from bnlang.compiler.survey import Draft, Survey, plan_renaming, suggestions_at
from bnlang.diagnostics import Source
from bnlang.syntax.printer import format_source
from tests.compiler.programs import PRELUDE, Author

MOST_BYTES = 3 * 2**30
MOST_CPU_SECONDS = 20  # for one program

ROOT = Path(__file__).parents[2]
PATHS = sorted([*ROOT.glob("stdlib_models/*.bn"), *ROOT.glob("tests/cases/*/*.bn")])
TEXTS = [re.sub(r"(?m)^#.*\n", "", path.read_text(encoding="utf-8")) for path in PATHS]
SAMPLES = [text for text in TEXTS if not re.search(r"(?<![.\d])\d{3,}|\.\.\d{3,}", text)]  # quick
TOKEN = re.compile(r'"[^"\n]*"|\d+(?:\.\d+)?|\w+|->|\.\.|[<>=!]=|\s+|.')

SIGNS = [*'()[]{},;:.|~?*+-/^=<>_#"\\\n', "->", "..", "!=", "if", "then", "else", "for", "in"]
SIGNS += ["and", "or", "not", "with", "var", "type", "param", "use", "template", "query", "as"]
NUMBERS = ["0", "1", "2", "-1", "0.5", "-0", "1e308", "1e999", "1e-320", "1e-999", "1e18", "007"]
NUMBERS += ["9007199254740993", "9" * 30, "9" * 5000, "inf", "-inf", "(0/0)", "(10^400)", "2.0"]
ODD_TEXT = ["é", "e\u0301", "变量", "\u202e", "\ufeff", "\u2028", "\x85", "\0", "\x1b", "\ud800"]
ODD_TEXT += ["²", "\u0663", "😀", "\xa0", "\r", "\f", '""', '"\u0663"', '"²"', '"nan"', '"a.b[1]"']
NAMES = ["Root", "Grade", "Size", "Level", "rate", "slip", "Sensor", "low", "high", "true", "false"]
NAMES += ["rest", "uniform", "leak", "bool", "X", "i", "S", "S.seen", "Heat", "visit"]
FUNCTIONS = ["abs", "min", "max", "exp", "log", "sqrt", "sigmoid", "any", "all", "count", "sum"]
FUNCTIONS += ["weights", "binomial", "poisson", "normal", "lognormal", "bins", "P", "E", "Z", "map"]
FUNCTIONS += ["mpe", "marginals", "entropy", "independent", "near", "likelihood", "jeffrey", "do"]
OPERATORS = ["+", "-", "*", "/", "^", "..", "=", "!=", "<", ">=", "in", "and", "or"]

# Each @ is an expression, $ a function and % an operator.
EXPRESSIONS = ["(@ % @)", "(@ % @)", "(@ % @ % @)", "(-@)", "(not @)", "$(@)", "$(@, @)", "$()"]
EXPRESSIONS += ["$(@ | @)", "$(* | @)", "$(@ for i in @)", "$(Root ~ @)", "[@, @, @]", "{@, @}"]
EXPRESSIONS += ["{@: @, @: @}", "{i: @ for i in @}", "(if @ then @ else @)", "rate[@]", "{}", "[]"]
STATEMENTS = ["var X ~ @", "var X = @", "var X: @ ~ @", "var X: @ = @", "var X: Level ~ @"]
STATEMENTS += ["var X: 0..3 ~ $(@, @)", "var X: bins(-inf, 0, @) ~ normal(@, @)", "var X[@] ~ 0.5"]
STATEMENTS += ["var X: 0..3 ~ binomial(@, @)", "var X: 0..3 ~ poisson(@)", "var X: @ ~ uniform"]
STATEMENTS += ["var X: bins(0, 1, inf) ~ lognormal(@, @)", "var X: Level ~ weights(@, @, @)"]
STATEMENTS += ["var X | Grade, Size { @, @ -> @; else -> @ }", "var X ~ noisy_or { @ -> @ }"]
STATEMENTS += ["var X: Level ~ noisy_max { @ -> @ for i in @ }", "factor Size { @ -> @; _ -> @ }"]
STATEMENTS += ["for i in @ { var X[i] ~ @ }", "use T = Sensor(@, @)", "param X = @; query X"]
STATEMENTS += ["type T = @; var X: T ~ ?", "evidence e { @; @ }", "query @", "assert @"]
STATEMENTS += ["query P(@ | @)", "query E(@)", "query P(Root | $(Grade, @))", "query q[@]: Z(*)"]
STATEMENTS += [f"query mpe(*) with {name} = @" for name in ("top", "seed", "memory", "time")]
SETTING = PRELUDE + "use S = Sensor(Root, slip); var Heat: bins(0, 1, 2) ~ uniform\n"
SETTING += "evidence visit { Root }\n"
NESTS = [("(", ")"), ("-", ""), ("not ", ""), ("abs(", ")"), ("[", "]"), ("{", "}"), ("1 ^ ", "")]
NESTS += [("rate[", "]"), ("if Root then ", " else 0"), ("if Root then 0 else ", ""), ("P(", ")")]
NESTS += [("sum(", " for i in 1..1)"), ("Root or ", ""), ("(Size + ", ")"), ("{low: ", "}")]


class Hang(BaseException):
    """Not an `Exception`, so that nothing on the way catches it."""


def expression(random, depth):
    if depth <= 0 or random.random() < 0.35:
        return random.choice(random.choices([NAMES, NUMBERS, ODD_TEXT], [12, 10, 0.3])[0])
    return filled(random.choice(EXPRESSIONS), random, depth - 1)


def filled(form, random, depth):
    fillers = {
        "@": lambda: expression(random, depth),
        "$": lambda: random.choice(FUNCTIONS),
        "%": lambda: random.choice(OPERATORS),
    }
    return re.sub("[@$%]", lambda hole: fillers[hole[0]](), form)


def from_grammar(random):
    """Mostly well formed, and mostly nonsense."""
    statements = random.sample(STATEMENTS, random.randint(1, 2))
    return SETTING + "\n".join(filled(each, random, random.randint(0, 3)) for each in statements)


def mutated(random):
    text = random.choice([random.choice(SAMPLES), Author(random.random()).program()])
    tokens = TOKEN.findall(text)
    words = [token for token in tokens if token.isidentifier()]
    for _ in range(random.randint(1, 3)):
        place = random.choice([at for at, each in enumerate(tokens) if each.strip()] or [0])
        pool = random.choice([SIGNS, NUMBERS, ODD_TEXT, words, words, [expression(random, 2)]])
        new = [random.choice(pool)] * random.choice([0, 1, 1, 1])
        tokens[place : place + random.choice([0, 1, 1, 1, 4])] = new
    return "".join(tokens[: random.choice([None, None, None, place])])


def with_extreme_numbers(random):
    """Often still valid, so that it reaches the tables and the queries."""
    extremes = ["0", "1", "1e-300", "1e-320", "1e308", "1e18", "inf", "(-1e308)", "(1 - 1e-16)"]

    def swapped(number):
        return random.choice(extremes) if random.random() < 0.05 else number[0]

    return re.sub(r"(?<![\w.\[])\d+(\.\d+)?(?!\.)", swapped, Author(random.random()).program())


def from_tokens(random):
    return " ".join(random.choices(SIGNS + NAMES + NUMBERS + ODD_TEXT, k=random.randint(1, 30)))


def nested(random):
    opener, closer = random.choice(NESTS)
    depth = random.choice([60, 198, 201, 1500])
    deep = opener * depth + expression(random, 0) + closer * random.choice([depth, depth, 0])
    before, _, after = random.choice(STATEMENTS).partition("@")
    return SETTING + filled(before, random, 0) + deep + filled(after, random, 0)


def program(seed):
    random = Random(seed)
    writers = [from_grammar, mutated, with_extreme_numbers, from_tokens, nested]
    (write,) = random.choices(writers, [20, 12, 6, 2, 1])
    return write(random)


def try_compiler(text):
    try:
        factors = compile_text(text).network.factors
    except Error as error:
        str(error)  # showing it must not fail either
    else:
        assert all(np.isfinite(each.table).all() and each.table.min() >= 0 for each in factors)


def try_queries(text):
    with suppress(Error):
        for result in bnlang.compile(text).run():
            json.dumps(result.to_dict(), allow_nan=False)


def try_formatter(text):
    with suppress(CompileError):  # any other `Error` is the formatter's own failure
        once = format_source(Source("a.bn", text))
        assert format_source(Source("a.bn", once)) == once


def try_editor(text):
    draft, random = Draft(text.replace("\r", "\n")), Random(len(text))
    suggestions_at(draft, random.randint(0, len(text)))
    survey = Survey(draft)
    for occurrence in survey.occurrences[-20:]:
        survey.declarations_of(occurrence)
    if survey.occurrences:
        with suppress(Error):
            plan_renaming(draft, random.choice(survey.occurrences).word.span.start, "fresh", [])


def fault_of(trial, text):
    signal.setitimer(signal.ITIMER_VIRTUAL, MOST_CPU_SECONDS)
    try:
        trial(text)
    except (Exception, Hang) as fault:
        return "".join(traceback.format_exception(fault, limit=-3))[-1500:]
    return None


def _give_up(*_):
    raise Hang


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--thorough", action="store_true", help="also query, complete and rename")
    arguments = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    signal.signal(signal.SIGVTALRM, _give_up)
    warnings.simplefilter("error", RuntimeWarning)
    trials = [try_compiler, try_formatter, *[try_queries, try_editor] * arguments.thorough]
    faults = set()
    for seed in range(arguments.first, arguments.first + arguments.count):
        text = program(seed)
        for fault in {fault_of(trial, text) for trial in trials} - faults - {None}:
            faults.add(fault)
            print(f"seed {seed}: {text.removeprefix(SETTING)[-200:]!a}\n{fault}", flush=True)
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
