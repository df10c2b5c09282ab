"""Objects from the JSON that `encode` writes. Only the classes in `kinds` are ever built."""

import inspect
from typing import Any

import numpy as np

from shoal.storage.archive import Archive, NewerModelError
from shoal.storage.encode import BIT_GENERATORS
from shoal.storage.kinds import ESTIMATORS, RECORDS, is_state, kind_named


def decode(node: Any, archive: Archive) -> Any:
    if isinstance(node, list):
        return [decode(item, archive) for item in node]
    if not isinstance(node, dict):
        return node
    match node["type"]:
        case "float":
            return float(node["value"])
        case "tuple":
            return tuple(decode(node["items"], archive))
        case "dict":
            return dict(decode(node["items"], archive))
        case "array":
            return archive.array(node["number"])
        case "texts":
            return np.fromiter(node["items"], object).reshape(node["shape"])
        case "objects":
            return np.fromiter(decode(node["items"], archive), object).reshape(node["shape"])
        case "csr_array" | "csr_matrix":
            return _sparse(node, archive)
        case "random_state" | "generator":
            return _random(node["type"], decode(node["state"], archive))
        case "record":
            return _build(kind_named(node["kind"], RECORDS).load(), node["fields"], archive)
        case "estimator":
            return _estimator(node, archive)
    raise NewerModelError(f"it holds a type of value that is unknown here, {node['type']!r}")


def _build(cls: Any, arguments: dict[str, Any], archive: Archive) -> Any:
    if unknown := arguments.keys() - inspect.signature(cls).parameters.keys():
        raise NewerModelError(f"its {cls.__name__} has a part unknown here, {min(unknown)!r}")
    return cls(**{name: decode(node, archive) for name, node in arguments.items()})


def _estimator(node: dict[str, Any], archive: Archive) -> Any:
    kind = kind_named(node["kind"], ESTIMATORS)
    estimator = _build(kind.load(), node["parameters"], archive)
    for name, value in node["state"].items():
        if not is_state(name, kind):
            raise NewerModelError(f"its {node['kind']} has a part unknown here, {name!r}")
        vars(estimator)[name] = decode(value, archive)
    return estimator


def _sparse(node: dict[str, Any], archive: Archive) -> Any:
    from scipy.sparse import csr_array, csr_matrix

    parts = tuple(decode(node[name], archive) for name in ("data", "indices", "indptr"))
    form = csr_array if node["type"] == "csr_array" else csr_matrix
    rows = form(parts, shape=tuple(node["shape"]))
    # Kernels trust the indexes.
    rows.check_format(full_check=True)
    return rows


def _random(form: str, state: dict[str, Any]) -> np.random.RandomState | np.random.Generator:
    bits = {name: getattr(np.random, name) for name in BIT_GENERATORS}[state["bit_generator"]]()
    if form == "generator":
        bits.state = state
        return np.random.Generator(bits)
    legacy = np.random.RandomState(bits)
    legacy.set_state(state)
    return legacy
