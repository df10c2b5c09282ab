"""From a path, or standard input, to bytes, and from bytes to UTF-8 text."""

import gzip
import io
import math
import os
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import BinaryIO

from shoal.tables import limits

STANDARD_STREAM = "-"

_ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}
_ZIP = b"PK\x03\x04"
_DAMAGED_ARCHIVE = (OSError, EOFError, RuntimeError, zlib.error, zipfile.BadZipFile)


@dataclass(frozen=True)
class Text:
    utf8: bytes
    encoding: str
    # Excel garbles accents in UTF-8 that has no byte order mark, so an output needs one
    # where the input had one or was in another encoding.
    needs_bom: bool
    notes: tuple[str, ...]


@contextmanager
def reading_as(kind: str, path: str, *faults: type[BaseException]) -> Iterator[None]:
    """Turn a library's complaint about a file into one line."""
    try:
        yield
    except faults as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise ValueError(f"Cannot read {path} as {kind}: {cause}. Export it again.") from None


def read_bytes(path: str) -> bytes:
    """The file's content, taken out of a gzip file or a zip archive of one file."""
    if path == STANDARD_STREAM:
        data = _read_up_to(sys.stdin.buffer, limits.MAX_BYTES, "Standard input")
    else:
        try:
            limits.check_size(path, os.stat(path).st_size, limits.MAX_BYTES)
            with open(path, "rb") as file:
                data = _read_up_to(file, limits.MAX_BYTES, path)
        except OSError as error:
            raise ValueError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if data.startswith(b"\x1f\x8b"):
        with reading_as("a gzip file", path, *_DAMAGED_ARCHIVE):
            limit = limits.most_expanded_bytes(len(data))
            data = _read_up_to(gzip.GzipFile(fileobj=io.BytesIO(data)), limit, f"{path}, expanded,")
    if len(members := zip_members(data, path)) == 1:
        return read_member(data, path, members[0])
    return data


def zip_members(data: bytes, path: str) -> list[str]:
    """The files inside a zip archive, which workbooks are too. Empty for anything else."""
    if not data.startswith(_ZIP):
        return []
    with reading_as("an Excel workbook or a zip archive", path, *_DAMAGED_ARCHIVE):
        files = [each for each in zipfile.ZipFile(io.BytesIO(data)).infolist() if not each.is_dir()]
    size = sum(each.file_size for each in files)
    limits.check_size(f"{path}, expanded,", size, limits.most_expanded_bytes(len(data)))
    return [each.filename for each in files if not each.filename.startswith("__MACOSX/")]


def read_member(data: bytes, path: str, member: str, size: int = -1) -> bytes:
    with (
        reading_as("a zip archive", path, *_DAMAGED_ARCHIVE),
        zipfile.ZipFile(io.BytesIO(data)).open(member) as file,
    ):
        return file.read(size)


def decode(data: bytes, path: str, encoding: str | None = None) -> Text:
    # Most files need no decoding, which would copy them twice.
    if not encoding and data.isascii() and b"\0" not in data[:1000]:
        return Text(data, "UTF-8", needs_bom=False, notes=())
    try:
        text, found = (data.decode(encoding), encoding) if encoding else _detect(data)
    except LookupError:
        raise ValueError(f"--encoding {encoding} is unknown. Try utf-8 or cp1250.") from None
    except UnicodeError:
        text = "\0"
    # UTF-16 without its byte order mark passes for UTF-8, with a zero after each letter.
    if 20 * text.count("\0", 0, 1000) > min(len(text), 1000):
        raise ValueError(
            f"{path} is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}. "
            "Name its encoding, as in --encoding utf-16-le, or save it as CSV."
        )
    utf8 = text.removeprefix("\ufeff").encode()
    note = "The text was read as Windows-1252. If its letters look wrong, give --encoding."
    is_assumed = not encoding and found == "Windows-1252"
    return Text(utf8, found, needs_bom=utf8 != data, notes=(note,) if is_assumed else ())


def _detect(data: bytes) -> tuple[str, str]:
    import charset_normalizer

    # The library scores how much a text looks like prose. A table full of symbols does not, and
    # would lose to its own garbling as Windows-1252, so only the order of the list decides.
    order = list(_ENCODINGS)
    matches = charset_normalizer.from_bytes(data, cp_isolation=order, threshold=math.inf)
    if not matches:
        raise UnicodeError
    best = min(matches, key=lambda match: order.index(match.encoding))
    return str(best), _ENCODINGS[best.encoding]


def _read_up_to(stream: BinaryIO | gzip.GzipFile, limit: int, name: str) -> bytes:
    blocks, size = [], 0
    while block := stream.read(2**26):
        size += len(block)
        limits.check_size(name, size, limit)
        blocks.append(block)
    return b"".join(blocks)
