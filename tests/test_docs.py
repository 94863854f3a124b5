"""Runs the examples of the README and the manual. The blocks of a page share one folder.

- `bn` is a model whose asserts hold, and `bn-error` one that is refused.
- A `bn` or `csv` block that starts with `# NAME.ENDING` is saved under that name.
- `python` blocks share their names.
- In `console`, each `$ bnlang` line prints what follows it, where `...` stands for any text.
"""

import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```([\w-]+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"# ([\w-]+\.\w+)\n")
NOT_RUN = {"text", "sh", "json", "lua", "vim", "toml"}


def check_console(text, command):
    for session in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
        line, _, expected = session.partition("\n")
        program, *arguments = shlex.split(line)
        assert program == "bnlang"
        status, out, err = command(*arguments)
        pattern = ".*".join(map(re.escape, re.split(r"\n?\.\.\.\n?", expected.strip())))
        assert re.fullmatch(pattern, (out + err).strip(), re.DOTALL), f"{line}\n{out}{err}"
        assert status == 0 or "error" in expected or "--check" in arguments


def check_model(text, command, is_wrong):
    named = FILE_NAME.match(text)
    path = Path(named[1] if named else "model.bn")
    path.write_text(text, encoding="utf-8")
    status, _, err = command("check" if "~ ?" in text else "run", path)
    assert status == is_wrong, f"{text}\n{err}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, command):
    names = {}
    for kind, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        if kind in ("bn", "bn-error"):
            check_model(text, command, is_wrong=kind == "bn-error")
        elif kind == "csv":
            named = FILE_NAME.match(text)
            Path(named[1]).write_text(text[named.end() :], encoding="utf-8")
        elif kind == "python":
            exec(compile(text, page.name, "exec"), names)
        elif kind == "console":
            check_console(text, command)
        else:
            assert kind in NOT_RUN


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_ci_runs_the_test_command_of_the_readme():
    [line] = [line for line in PAGES[0].read_text("utf-8").splitlines() if line.endswith("/pytest")]
    assert line in (ROOT / ".ci" / "run").read_text().splitlines()
