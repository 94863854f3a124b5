"""A built wheel works away from the checkout."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """Runs Python with the unpacked wheel ahead of any other install, and gives its stdout."""
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    environment = os.environ | {"PYTHONPATH": str(folder / "site")}

    def run(*arguments):
        command = [sys.executable, *arguments]
        return subprocess.check_output(command, cwd=folder, env=environment, encoding="utf-8")

    assert run("-c", "import bnlang; print(bnlang.__file__)").startswith(str(folder))
    return run


def test_the_grammars_and_the_library_come_along(python):
    assert "ok  assert" in python("-m", "bnlang", "run", "std.asia")
    python("-m", "bnlang", "convert", "std.asia", "asia.net")
    assert "Dyspnoea" in python("-m", "bnlang", "run", "asia.net")


def test_the_tools_work(python):
    python("-m", "bnlang", "draw", "std.asia", "-o", "asia.svg")
    python("-m", "bnlang", "convert", "std.asia", "asia.bn")
    assert python("-m", "bnlang", "fmt", "--check", "asia.bn") == ""


def test_a_one_off_query_imports_nothing_heavy(python):
    script = """
import sys, bnlang
bnlang.load("std.asia").run()
print(*sorted({"numba", "pyarrow", "pandas", "rich", "scipy", "dask"} & sys.modules.keys()))
"""
    assert python("-c", script).strip() == ""
