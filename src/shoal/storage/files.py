"""`save` and `load`."""

import os
from typing import Any, BinaryIO

from shoal.engine.files import write_together
from shoal.storage.archive import Archive, NewerModelError, write_archive
from shoal.storage.decode import decode
from shoal.storage.encode import Encoder, Fitted

FilePath = str | os.PathLike[str]


def save(model: object, path: FilePath) -> None:
    """Write `model`, an estimator or the result of a `fit_` function, to the file `path`.

    The file appears whole or not at all. A model that holds a function is refused.
    """

    def write(file: BinaryIO) -> None:
        write_model(model, file)
        file.flush()
        os.fsync(file.fileno())

    write_together({os.fspath(path): write})


def write_model(model: object, file: BinaryIO) -> None:
    """As `save`, to a file that the caller looks after."""
    encoder = Encoder()
    name = model.kind if isinstance(model, Fitted) else type(model).__name__
    document = encoder.encode(model, name)
    if not isinstance(document, dict) or "kind" not in document:
        raise ValueError(f"Cannot save a {name}: give one of shoal's estimators or results.")
    write_archive(file, document, encoder.arrays)


def load(path: FilePath) -> Any:
    """Read the model that `save` or `--save` wrote to `path`, in this release or an earlier one."""
    return _read(path, as_result=False)


def load_result(path: FilePath) -> Any:
    """As `load`, but of an estimator only its plain result, which needs no scikit-learn.

    None if it has none, as before it is fitted.
    """
    return _read(path, as_result=True)


def _read(path: FilePath, as_result: bool) -> Any:
    with open(path, "rb") as file:
        try:
            archive = Archive(file)
            node = archive.model
            if as_result and node["type"] == "estimator":
                node = node["state"].get("_result", node["state"].get("result_"))
            return decode(node, archive)
        except NewerModelError as error:
            raise ValueError(
                f"{path} was saved by a newer shoal: {error}. Upgrade shoal to open it."
            ) from None
        except (MemoryError, ImportError):
            raise
        except Exception as error:
            # Damage can surface anywhere in zipfile, json, NumPy or a class's own checks.
            raise ValueError(
                f"{path} is damaged, or is not a shoal model. Copy it again, or fit and save anew."
            ) from error
