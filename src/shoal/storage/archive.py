"""The file: a ZIP archive of `model.json` and NumPy's `.npy` files.

Entries are not compressed, so a file never takes more memory than its size suggests, and ZIP's
checksums find damage. Equal models give equal bytes.
"""

import json
import math
import zipfile
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any, BinaryIO

from numpy.lib import format as npy
from numpy.typing import NDArray

FORMAT_VERSION = 1
_FORMAT = "shoal model"
_DOCUMENT = "model.json"


class NewerModelError(ValueError):
    """The file is sound, but holds something that only a later release knows."""


def write_archive(file: BinaryIO, model: object, arrays: Sequence[NDArray[Any]]) -> None:
    document = {
        "format": _FORMAT,
        "format_version": FORMAT_VERSION,
        "written_by": f"shoal {version('shoal')}",
        "model": model,
    }
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_DOCUMENT), json.dumps(document, allow_nan=False))
        for number, array in enumerate(arrays):
            with archive.open(zipfile.ZipInfo(_array_name(number)), "w", force_zip64=True) as entry:
                npy.write_array(entry, array, version=(1, 0), allow_pickle=False)


class Archive:
    """An open file. Damage raises whatever error the part that meets it has."""

    def __init__(self, file: BinaryIO) -> None:
        size = file.seek(0, 2)
        self._zip = zipfile.ZipFile(file)
        entries = self._zip.infolist()
        if sum(entry.file_size for entry in entries) > size or any(
            entry.compress_type != zipfile.ZIP_STORED for entry in entries
        ):
            raise ValueError("its entries are compressed, or larger than the file")
        document = json.loads(self._zip.read(_DOCUMENT))
        if document["format"] != _FORMAT or not document["format_version"] >= 1:
            raise ValueError("it has another format")
        if document["format_version"] > FORMAT_VERSION:
            raise NewerModelError(f"it has format version {document['format_version']}")
        self.model = document["model"]
        self._arrays: dict[int, NDArray[Any]] = {}

    def array(self, number: int) -> NDArray[Any]:
        if number not in self._arrays:
            self._arrays[number] = self._read(self._zip.getinfo(_array_name(number)))
        return self._arrays[number]

    def _read(self, info: zipfile.ZipInfo) -> NDArray[Any]:
        with self._zip.open(info) as entry:
            # NumPy allocates whatever the header asks for, before the checksum is known.
            npy.read_magic(entry)
            shape, _, dtype = npy.read_array_header_1_0(entry)
            if math.prod(shape) * dtype.itemsize != info.file_size - entry.tell():
                raise ValueError(f"{info.filename} has the wrong size")
            entry.seek(0)
            array = npy.read_array(entry, allow_pickle=False)
        return array.astype(array.dtype.newbyteorder("="), copy=False)


def _array_name(number: int) -> str:
    return f"arrays/{number:d}.npy"
