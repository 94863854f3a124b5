import gzip
from pathlib import Path

import pytest

from bnlang.diagnostics import Error
from bnlang.formats import atomic_writer, files, is_directed_format, is_foreign, read_text


@pytest.mark.parametrize(
    ("name", "foreign", "directed"),
    [
        ("a.BIF.gz", True, True),
        ("a.b.Xdsl", True, True),
        ("a.uai.GZ", True, False),
        ("a.bn", False, False),
        ("bif.gz", False, False),
    ],
)
def test_endings(name, foreign, directed):
    assert (is_foreign(Path(name)), is_directed_format(Path(name))) == (foreign, directed)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.bn", b"var A\n# caf\xe9", "a.bn:2:6: error: this is not UTF-8"),
        ("a.bn", "var A".encode("utf-16"), "UTF-16"),
        ("a.bn.gz", b"var A", "cannot unzip"),
        ("a.bn.gz", gzip.compress(b"var A", mtime=0)[:-9], "cannot unzip"),
        ("a.bn.gz", gzip.compress(b" " * 1001, mtime=0), "larger than the limit"),
    ],
    ids=["Latin-1", "UTF-16", "not zipped", "cut short", "too large"],
)
def test_unreadable_content(name, content, cause, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 1000)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(Error, match=cause):
        read_text(tmp_path / name)


def test_a_missing_file_suggests_its_neighbour(tmp_path):
    (tmp_path / "garden.bn").touch()
    with pytest.raises(Error, match=r"did you mean .*garden\.bn"):
        read_text(tmp_path / "gardn.bn")


def test_a_folder_cannot_be_read_or_written(tmp_path):
    with pytest.raises(Error, match="cannot read"):
        read_text(tmp_path)
    with pytest.raises(Error, match="cannot write"), atomic_writer(tmp_path):
        pass


def write(path, failure=None):
    with atomic_writer(path) as file:
        file.write(b"new")
        if failure:
            raise failure


@pytest.mark.parametrize(
    ("failure", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(28, "No space left on device"), Error)],
)
def test_a_failed_write_leaves_the_old_file_and_nothing_else(failure, raised, tmp_path):
    path = tmp_path / "a.bn"
    path.write_text("old")
    with pytest.raises(raised):
        write(path, failure)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


def test_a_write_keeps_links_and_permissions(tmp_path):
    path, link = tmp_path / "a.bn", tmp_path / "link.bn"
    path.touch(0o600)
    link.symlink_to(path)
    write(link)
    assert link.is_symlink()
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


def test_a_write_is_zipped_by_its_ending(tmp_path):
    write(tmp_path / "a.bn.gz")
    assert gzip.decompress((tmp_path / "a.bn.gz").read_bytes()) == b"new"
