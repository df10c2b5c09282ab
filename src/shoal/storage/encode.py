"""Objects as JSON. What JSON has no word for becomes {"type": ..., ...}, and arrays go beside."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shoal.geometry.checks import is_sparse
from shoal.storage.kinds import ESTIMATORS, RECORDS, is_state, name_of

BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")


class Fitted(NamedTuple):
    """Saved as the estimator of this kind, by callers that would rather not import it."""

    kind: str
    parameters: Mapping[str, Any]
    state: Mapping[str, Any]


class Encoder:
    def __init__(self) -> None:
        self.arrays: list[NDArray[Any]] = []
        self._numbers: dict[int, int] = {}

    def encode(self, value: Any, where: str) -> Any:
        """`where` names the value in messages."""
        if isinstance(value, np.generic) and value.dtype.kind in "biufU":
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return {"type": "float", "value": str(value)}
        if value is None or type(value) in (bool, int, float, str):
            return value
        if type(value) is list:
            return [self.encode(item, where) for item in value]
        if type(value) is tuple:
            return {"type": "tuple", "items": self.encode(list(value), where)}
        if isinstance(value, np.ndarray):
            return self._array(value, where)
        if is_sparse(value):
            return self._sparse(value, where)
        if isinstance(value, Mapping):
            items = [[self.encode(k, where), self.encode(v, where)] for k, v in value.items()]
            return {"type": "dict", "items": items}
        return self._object(value, where)

    def _object(self, value: Any, where: str) -> Any:
        if name := name_of(value, RECORDS):
            names = getattr(value, "_fields", None) or [
                field.name for field in dataclasses.fields(value) if field.init
            ]
            fields = self._named({field: getattr(value, field) for field in names}, where)
            return {"type": "record", "kind": name, "fields": fields}
        if name := name_of(value, ESTIMATORS):
            state = {k: v for k, v in vars(value).items() if is_state(k, ESTIMATORS[name])}
            value = Fitted(name, value.get_params(deep=False), state)
        if isinstance(value, Fitted):
            return {
                "type": "estimator",
                "kind": value.kind,
                "parameters": self._named(value.parameters, where),
                "state": self._named(value.state, where),
            }
        if isinstance(value, np.random.RandomState):
            return self._random("random_state", value.get_state(legacy=False), where)
        if isinstance(value, np.random.Generator):
            return self._random("generator", value.bit_generator.state, where)
        if callable(value):
            raise ValueError(
                f"Cannot save {where}: it is a function, and a saved model holds no code. "
                "Fit with one of the named choices instead."
            )
        if hasattr(value, "__array__"):
            # A frame that was given as a parameter, such as starting centers.
            return self._array(np.asarray(value), where)
        raise ValueError(f"Cannot save {where}: shoal does not store a {type(value).__name__}.")

    def _named(self, values: Mapping[str, Any], where: str) -> dict[str, Any]:
        return {name: self.encode(value, f"{where}.{name}") for name, value in values.items()}

    def _random(self, form: str, state: Mapping[str, Any], where: str) -> Any:
        if state["bit_generator"] not in BIT_GENERATORS:
            raise ValueError(f"Cannot save {where}: it is not NumPy's own. Use an integer seed.")
        return {"type": form, "state": self.encode(state, where)}

    def _sparse(self, matrix: Any, where: str) -> Any:
        from scipy.sparse import sparray

        rows = matrix.tocsr()
        parts = {"data": rows.data, "indices": rows.indices, "indptr": rows.indptr}
        form = "csr_array" if isinstance(matrix, sparray) else "csr_matrix"
        return {"type": form, "shape": list(map(int, rows.shape)), **self._named(parts, where)}

    def _array(self, array: NDArray[Any], where: str) -> Any:
        if array.dtype.kind in "OT":
            return self._objects(array, where)
        if id(array) not in self._numbers:
            self._numbers[id(array)] = len(self.arrays)
            self.arrays.append(array)
        return {"type": "array", "number": self._numbers[id(array)]}

    def _objects(self, array: NDArray[Any], where: str) -> Any:
        # Names, as a rule. JSON reads a million of them in a tenth of a second.
        items, shape = array.ravel().tolist(), list(array.shape)
        if set(map(type, items)) <= {str}:
            return {"type": "texts", "shape": shape, "items": items}
        return {"type": "objects", "shape": shape, "items": self.encode(items, where)}
