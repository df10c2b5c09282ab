"""From a path, or standard input, to UTF-8 text."""

import gzip
import io
import math
import sys
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import charset_normalizer

from shoal.tables import limits

STANDARD_STREAM = "-"

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_OTHER_FORMATS = {
    b"PK\x03\x04": "an Excel workbook or a zip archive",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"PAR1": "a Parquet file",
    b"\x93NUMPY": "a NumPy file",
    b"%%MatrixMarket": "a Matrix Market file",
    b'{"': "JSON",
    b"[{": "JSON",
}


@dataclass(frozen=True)
class Text:
    utf8: bytes
    # Excel garbles accents in UTF-8 that has no byte order mark, so an output needs one
    # where the input had one or was in another encoding.
    needs_bom: bool
    notes: tuple[str, ...]


def read_text(path: str, encoding: str | None = None) -> Text:
    data = _read_bytes(path)
    for signature, kind in _OTHER_FORMATS.items():
        if data.startswith(signature):
            raise ValueError(f"{path} is {kind}, which shoal does not read. Save it as CSV.")
    try:
        text, found = (data.decode(encoding), None) if encoding else _decode(data)
    except LookupError:
        raise ValueError(f"--encoding {encoding} is unknown. Try utf-8 or cp1250.") from None
    except UnicodeError:
        raise ValueError(
            f"{path} is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}. "
            "Name its encoding with --encoding."
        ) from None
    utf8 = text.removeprefix("\ufeff").encode()
    note = "The text was read as Windows-1252. If its letters look wrong, give --encoding."
    return Text(utf8, needs_bom=utf8 != data, notes=(note,) if found == "cp1252" else ())


def _decode(data: bytes) -> tuple[str, str]:
    # The library scores how much a text looks like prose. A table full of symbols does not, and
    # would lose to its own garbling as Windows-1252, so only the order of the list decides.
    matches = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf)
    if not matches:
        raise UnicodeError
    best = min(matches, key=lambda match: _ENCODINGS.index(match.encoding))
    return str(best), best.encoding


def _read_bytes(path: str) -> bytes:
    if path == STANDARD_STREAM:
        data = _read_up_to(sys.stdin.buffer, limits.MAX_BYTES, "Standard input")
    else:
        try:
            if Path(path).stat().st_size > limits.MAX_BYTES:
                raise _too_large(path, limits.MAX_BYTES)
            with open(path, "rb") as file:
                data = _read_up_to(file, limits.MAX_BYTES, path)
        except OSError as error:
            raise ValueError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    return _expand(data, path) if data.startswith(b"\x1f\x8b") else data


def _expand(data: bytes, path: str) -> bytes:
    limit = min(limits.MAX_BYTES, max(limits.GZIP_ALLOWANCE, limits.MAX_GZIP_RATIO * len(data)))
    try:
        return _read_up_to(gzip.GzipFile(fileobj=io.BytesIO(data)), limit, f"{path}, expanded,")
    except (OSError, EOFError, zlib.error) as error:
        raise ValueError(f"{path} is a damaged gzip file ({error}). Copy it again.") from None


def _read_up_to(stream: BinaryIO | gzip.GzipFile, limit: int, name: str) -> bytes:
    blocks, size = [], 0
    while block := stream.read(2**26):
        size += len(block)
        if size > limit:
            raise _too_large(name, limit)
        blocks.append(block)
    return b"".join(blocks)


def _too_large(name: str, limit: int) -> ValueError:
    return ValueError(
        f"{name} is past the limit of {limit // 2**20:,} MiB. Keep only the columns you need, "
        "or pass an array to the library."
    )
