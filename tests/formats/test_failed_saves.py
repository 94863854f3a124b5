"""A full disk or an interrupt, while a model or a picture is saved, costs no earlier file."""

import os
import signal
from contextlib import contextmanager

import pytest

import bnlang

MODELS = ["a.bn", "a.bif", "a.xmlbif", "a.net", "a.xdsl", "a.uai", "a.bif.gz"]
PICTURES = ["a.svg", "a.png", "a.dot"]


@contextmanager
def room_for(size):
    """The system itself refuses to let a file grow past `size` bytes."""
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.fixture(scope="module")
def drawing():
    return bnlang.load("std.asia").draw()


@pytest.fixture(params=MODELS + PICTURES)
def save_again(request, tmp_path, drawing):
    """Saves over an earlier file, which afterwards must be whole, and alone in its folder."""
    path = tmp_path / request.param
    saved = drawing if request.param in PICTURES else bnlang.load("std.asia")
    saved.save(path)  # all imports and layouts are then done before the disk fills
    path.write_text("old")
    yield lambda: saved.save(path)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


def test_a_full_disk(save_again):
    with pytest.raises(bnlang.Error, match="cannot write"), room_for(64):
        save_again()


def test_an_interrupt(save_again, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: signal.default_int_handler(signal.SIGINT, None))
    with pytest.raises(KeyboardInterrupt):
        save_again()
