"""Reading and writing whole files, gzipped or not."""

import gzip
import io
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, cast

from bnlang.diagnostics import CompileError, Error, Source, Span, nearest
from bnlang.formats.endings import is_gzipped

MAX_FILE_BYTES = 256 * 2**20  # after unzipping

# What `decode` leaves in place of a byte that is not text.
UNDECODED = re.compile("[\ud800-\udfff]")
SAVE_AS_UTF8 = "save the file with the encoding UTF-8"


def read_bytes(path: Path) -> bytes:
    """The contents of a file, unzipped if its name ends in `.gz`."""
    try:
        with gzip.open(path) if is_gzipped(path) else path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except FileNotFoundError:
        raise Error(f"cannot read {path}: there is no such file", hint=_similar(path)) from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        hint = "the file is damaged, or is not gzipped and should not end in .gz"
        raise CompileError(f"cannot unzip {path}: {error}", hint=hint) from None
    except (OSError, ValueError) as error:
        raise Error(f"cannot read {path}: {_reason(error)}") from None
    if len(content) > MAX_FILE_BYTES:
        limit = f"{MAX_FILE_BYTES // 2**20} MB"
        raise CompileError(f"{path} is larger than the limit of {limit} (after unzipping)")
    return content


def decode(content: bytes, name: str, encoding: str = "utf-8-sig") -> Source:
    """`content` as text with `\\n` line ends. Stray bytes stay, to match `UNDECODED`."""
    text = io.TextIOWrapper(io.BytesIO(content), encoding, "surrogateescape").read()
    if "\0" in text:
        hint = f"if it is UTF-16, {SAVE_AS_UTF8}; if it is gzipped, end its name in .gz"
        raise CompileError(f"{name} is not UTF-8 text: it holds zero bytes", hint=hint)
    return Source(name, text)


def read_text(path: Path) -> str:
    """The text of a UTF-8 file."""
    source = decode(read_bytes(path), str(path))
    if not source.text.isascii() and (stray := UNDECODED.search(source.text)):
        raise CompileError("this is not UTF-8 text", Span(source, *stray.span()), SAVE_AS_UTF8)
    return source.text


@contextmanager
def atomic_writer(path: Path) -> Iterator[BinaryIO]:
    """A binary file that replaces `path` only once it is whole. It is gzipped for `.gz`."""
    try:
        with _replacement(path) as file:
            if is_gzipped(path):
                with gzip.GzipFile("", "wb", compresslevel=6, fileobj=file, mtime=0) as zipped:
                    yield cast(BinaryIO, zipped)
            else:
                yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        raise Error(f"cannot write {path}: {_reason(error)}") from None


@contextmanager
def _replacement(path: Path) -> Iterator[BinaryIO]:
    if path.exists() and not path.is_file():  # a pipe or a device must not be renamed over
        with path.open("wb") as stream:
            yield stream
        return
    target = Path(os.path.realpath(path))  # a link stays a link
    draft = target.with_name(f".{target.name[:40]}.{os.urandom(6).hex()}.part")
    try:
        with draft.open("xb") as file:
            with suppress(FileNotFoundError):
                draft.chmod(target.stat().st_mode)
            yield file
        with draft.open("ab") as file:  # opened afresh, as some libraries close what they write
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _reason(error: Exception) -> str:
    return (getattr(error, "strerror", None) or str(error)).lower()


def _similar(path: Path) -> str | None:
    with suppress(OSError):
        if match := nearest(path.name, (sibling.name for sibling in path.parent.iterdir())):
            return f"did you mean {path.with_name(match)}?"
    return None
