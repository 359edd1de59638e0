"""A padded batch."""

from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from tokenloom._pickling import stable


@stable
class Extras(NamedTuple):
    """What is known of a batch besides the model's inputs."""

    lengths: NDArray[np.int64] | None = None
    source_rows: NDArray[np.int64] | None = None
    offsets: NDArray[np.int32] | None = None
    word_ids: NDArray[np.int32] | None = None
    sequence_ids: NDArray[np.int32] | None = None


def aligned(array: NDArray[np.int32] | None, name: str) -> NDArray[np.int32]:
    if array is None:
        raise AttributeError(f"{name} are computed only on request: pass align=True")
    return array


class Batch(dict[str, Any]):
    """The model's inputs by name, so that `model(**batch)` works. All else is an attribute.

    Attributes are NumPy arrays, whatever the inputs are.
    """

    _extras: tuple[Any, ...] = ()  # `Extras`, or only its fields until they are first read.
    _id_count: int | None = None  # The size of the vocabulary that made it.

    @property
    def lengths(self) -> NDArray[np.int64]:
        """The number of tokens in each row, padding aside."""
        if (lengths := extras_of(self).lengths) is not None:
            return lengths
        if "attention_mask" not in self:
            raise AttributeError("a Batch without an attention_mask does not know its lengths")
        return np.array(self["attention_mask"].sum(1).tolist(), np.int64)

    @property
    def source_rows(self) -> NDArray[np.int64]:
        """The input sample that each row came from. With `overlap`, several share one."""
        rows = extras_of(self).source_rows
        return np.arange(len(self["input_ids"])) if rows is None else rows

    @property
    def offsets(self) -> NDArray[np.int32]:
        """Each token's start and end in its text, in code points; (0, 0) if it has none."""
        return aligned(extras_of(self).offsets, "offsets")

    @property
    def word_ids(self) -> NDArray[np.int32]:
        """Each token's word within its text, or -1."""
        return aligned(extras_of(self).word_ids, "word_ids")

    @property
    def sequence_ids(self) -> NDArray[np.int32]:
        """Each token's segment within its sample, or -1."""
        return aligned(extras_of(self).sequence_ids, "sequence_ids")

    @property
    def special_tokens_mask(self) -> NDArray[np.bool_]:
        """True on the template's tokens and on padding."""
        return self.sequence_ids < 0

    def to(self, device: Any, **options: Any) -> "Batch":
        """A batch with its torch tensors moved to `device`."""
        if any(hasattr(v, "__dlpack__") and not hasattr(v, "to") for v in self.values()):
            raise TypeError("only torch tensors can be moved; ask for return_tensors='pt'")
        moved = self.copy()
        moved.update({k: v.to(device, **options) for k, v in self.items() if hasattr(v, "to")})
        return moved

    def copy(self) -> "Batch":
        copied = Batch(self)
        vars(copied).update(vars(self))
        return copied

    def __repr__(self) -> str:
        return f"Batch({super().__repr__()})"


def make_batch(
    inputs: dict[str, Any], extras: tuple[Any, ...], id_count: int | None = None
) -> Batch:
    batch = Batch(inputs)
    batch._extras = extras
    batch._id_count = id_count
    return batch


def extras_of(batch: Batch) -> Extras:
    if type(batch._extras) is tuple:
        batch._extras = Extras(*batch._extras)
    return cast(Extras, batch._extras)


def id_count_of(batch: Batch) -> int | None:
    return batch._id_count
