"""The one-hot form of ids, which takes no more memory than they do until it is asked for."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from tokenloom._arrays.batch import Batch, id_count_of
from tokenloom._arrays.device_columns import as_cupy, is_device_array
from tokenloom._arrays.tokens import Tokens
from tokenloom._options import count, suggesting_options
from tokenloom._pickling import stable


@stable
@dataclass(frozen=True, eq=False)
class OneHot:
    """What `one_hot` gives. It stands for an array with one more axis than `indices`.

    `depth` is the size of that axis. `result @ table` looks up the rows of an embedding table.

    >>> encoded = tokenloom.one_hot([2, 0], depth=3)
    >>> encoded.shape, encoded.dense().tolist()
    ((2, 3), [[0.0, 0.0, 1.0], [1.0, 0.0, 0.0]])
    """

    indices: Any
    depth: int

    __array_ufunc__ = None  # So that no NumPy operator builds the dense form unasked.

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the full array."""
        return (*self.indices.shape, self.depth)

    def dense(self, dtype: DTypeLike = np.float32) -> Any:
        """The full array of this `dtype`. For torch and CuPy it is on the indices' device."""
        if hasattr(self.indices, "scatter_"):
            import torch

            kind = dtype if isinstance(dtype, torch.dtype) else getattr(torch, np.dtype(dtype).name)
            return self.indices.new_zeros(self.shape, dtype=kind).scatter_(
                -1, self.indices[..., None].long(), 1
            )
        if is_device_array(self.indices):
            indices = as_cupy(self.indices)[..., None]
            return (indices == import_module("cupy").arange(self.depth)).astype(dtype)
        array = np.zeros(self.shape, dtype)
        np.put_along_axis(array, np.asarray(self.indices)[..., None], 1, axis=-1)
        return array

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self.dense(np.float32 if dtype is None else dtype))

    def __matmul__(self, table: Any) -> Any:
        """The product with an embedding table, which is a lookup."""
        if len(table) != self.depth:
            raise ValueError(f"the table has {len(table)} rows, but the depth is {self.depth}")
        return table[self.indices]

    def __getitem__(self, row: int | slice) -> "OneHot":
        return OneHot(self.indices[row], self.depth)

    def __len__(self) -> int:
        return len(self.indices)


@overload
def one_hot(batch: Batch, depth: int | None = ..., *, dense: bool = ...) -> Batch: ...
@overload
def one_hot(
    batch: Mapping[str, Any], depth: int | None = ..., *, dense: bool = ...
) -> dict[str, Any]: ...
@overload
def one_hot(
    batch: ArrayLike, depth: int | None = ..., *, dense: Literal[False] = ...
) -> OneHot: ...
@overload
def one_hot(batch: object, depth: int | None = ..., *, dense: bool = ...) -> Any: ...
@suggesting_options
def one_hot(batch: Any, depth: int | None = None, *, dense: bool = False) -> Any:
    """Ids in one-hot form, which take no more memory until `.dense()`. It serves as a stage.

    - `batch`: an array of ids; or a batch, whose copy is returned with new `input_ids`.
    - `depth`: the number of classes. By default, the size of the vocabulary that made the batch.
    - `dense`: give the full array at once.

    >>> tokenloom.one_hot([2, 0], depth=3, dense=True).tolist()
    [[0.0, 0.0, 1.0], [1.0, 0.0, 0.0]]
    >>> enc.replace(onehot=tokenloom.one_hot)(["red fox"])["input_ids"].shape
    (1, 4, 30522)
    """
    if not isinstance(batch, Mapping):
        return _encode(batch, depth, dense)
    result = batch.copy() if isinstance(batch, Batch) else dict(batch)
    known = id_count_of(batch) if isinstance(batch, Batch) else None
    result["input_ids"] = _encode(batch["input_ids"], known if depth is None else depth, dense)
    return result


def _encode(ids: Any, depth: int | None, dense: bool) -> Any:
    if depth is None:
        raise TypeError("one_hot needs the size of the vocabulary here: pass depth=len(enc.vocab)")
    encoded = OneHot(_indices(ids), count("depth", depth))
    indices = encoded.indices
    if 0 not in indices.shape and not 0 <= indices.min() <= indices.max() < depth:
        raise ValueError(
            f"one_hot needs ids from 0 to {depth - 1}, but they run from {int(indices.min())} to "
            f"{int(indices.max())}"
        )
    return encoded.dense() if dense else encoded


def _indices(ids: Any) -> Any:
    if isinstance(ids, Tokens):
        raise TypeError("one_hot needs rows of one length: pad them first, or pass tokens.ids")
    if not hasattr(ids, "shape"):
        ids = np.asarray(ids)
        ids = ids if ids.size else ids.astype(np.int64)
    if "int" not in str(ids.dtype):  # As NumPy, CuPy, JAX and torch all spell it.
        raise TypeError(f"one_hot needs integer ids, not {ids.dtype}")
    return ids
