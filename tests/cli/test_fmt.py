"""The `fmt` command. The layout itself is tested with the printer."""

import gzip
import io
from pathlib import Path

import pytest

UNTIDY = b"var A~0.5;var B|A{true->1;else->0} # copy\n"
TIDY = b"var A ~ 0.5\nvar B | A {\n  true -> 1\n  else -> 0\n}  # copy\n"
BOM = b"\xef\xbb\xbf"


def saved(name, content):
    path = Path(name)
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content)
    return path


def test_a_file_is_rewritten_once(command):
    path = saved("a.bn", UNTIDY)
    assert command("fmt", path) == (0, "reformatted a.bn\n", "")
    assert path.read_bytes() == TIDY
    inode = path.stat().st_ino
    assert command("fmt", path) == (0, "", "")
    assert path.stat().st_ino == inode


def test_check_names_the_untidy_files_and_changes_none(command):
    untidy, tidy = saved("a.bn", UNTIDY), saved("b.bn", TIDY)
    assert command("fmt", "--check", untidy, tidy) == (1, "would reformat a.bn\n", "")
    assert untidy.read_bytes() == UNTIDY
    assert command("fmt", "--check", tidy) == (0, "", "")


@pytest.mark.parametrize(
    ("options", "content", "status", "printed"),
    [
        ([], UNTIDY, 0, TIDY.decode()),
        ([], b"var A ~", 1, ""),
        (["--check"], UNTIDY, 1, "would reformat <stdin>\n"),
        (["--check"], TIDY, 0, ""),
    ],
)
def test_stdin(command, monkeypatch, options, content, status, printed):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert command("fmt", *options, "-")[:2] == (status, printed)


@pytest.mark.parametrize("mark", [b"", BOM])
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_a_byte_order_mark_and_line_ends_are_kept(command, mark, line_end):
    path = saved("a.bn", mark + UNTIDY.replace(b"\n", line_end))
    command("fmt", path)
    assert path.read_bytes() == mark + TIDY.replace(b"\n", line_end)
    assert command("fmt", "--check", path)[0] == 0


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("bad.bn", b"var A~0.5\nvar B | A {", "bad.bn:2:11: error: this { is never closed"),
        ("bad.bn", "var A~1 # café".encode("latin-1"), "not UTF-8"),
        ("bad.bn", "var A~1".encode("utf-16"), "not UTF-8"),
        ("bad.bif", b"network a {}", "bnlang convert"),
    ],
)
def test_a_broken_file_is_left_untouched_and_stops_no_other(command, name, content, message):
    broken, sound = saved(name, content), saved("sound.bn", UNTIDY)
    status, _, errors = command("fmt", broken, sound)
    assert status == 1
    assert message in errors
    assert (broken.read_bytes(), sound.read_bytes()) == (content, TIDY)


def test_a_missing_file_is_an_error(command):
    status, _, errors = command("fmt", "absent.bn")
    assert status == 1
    assert "no such file" in errors


def test_a_folder_is_searched_but_not_its_hidden_parts(command):
    paths = [saved(name, UNTIDY) for name in ("inner/a.bn", ".hidden/b.bn", "notes.txt")]
    assert command("fmt", ".")[0] == 0
    assert [path.read_bytes() for path in paths] == [TIDY, UNTIDY, UNTIDY]


def test_a_link_a_mode_and_compression_are_kept(command):
    target, link = saved("a.bn.gz", gzip.compress(UNTIDY)), Path("link.bn.gz")
    target.chmod(0o640)
    link.symlink_to(target)
    command("fmt", link)
    assert link.is_symlink()
    assert target.stat().st_mode & 0o777 == 0o640
    assert gzip.decompress(target.read_bytes()) == TIDY


def test_the_standard_library_is_formatted(command):
    assert command("fmt", "--check", Path(__file__).parents[2] / "stdlib_models") == (0, "", "")
