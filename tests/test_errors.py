"""Each `errors/NAME.bn` gives exactly the errors in `errors/NAME.txt`.

To rewrite the transcripts after a change of wording, run with UPDATE_TRANSCRIPTS=1.
"""

import os
from pathlib import Path

import pytest

from bnlang.compiler import load_program
from bnlang.diagnostics import CompileError

FOLDER = Path(__file__).parent / "errors"


@pytest.mark.parametrize("name", sorted(path.stem for path in FOLDER.glob("*.bn")))
def test_transcript(name, monkeypatch):
    monkeypatch.chdir(FOLDER)
    with pytest.raises(CompileError) as caught:
        load_program(f"{name}.bn")
    transcript = FOLDER / f"{name}.txt"
    if os.environ.get("UPDATE_TRANSCRIPTS"):
        transcript.write_text(f"{caught.value}\n", encoding="utf-8")
    assert f"{caught.value}\n" == transcript.read_text(encoding="utf-8")
