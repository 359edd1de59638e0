"""A padded batch."""

from typing import Any, Literal, NamedTuple, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from tokenloom._arrays.template import NO_RULES, RowRules
from tokenloom._pickling import stable

# What `labels` hold: the tokens of another text, or those that masking has hidden.
LabelKind: TypeAlias = Literal["targets", "masked"]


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

    Attributes are NumPy arrays, whatever the inputs are. In a notebook a batch draws its tokens,
    with padding, masked words and labels marked.

    >>> batch = enc(["red fox", "owl"])
    >>> batch["input_ids"].tolist()
    [[101, 2417, 4419, 102], [101, 13547, 102, 0]]
    >>> sorted(batch)
    ['attention_mask', 'input_ids', 'token_type_ids']
    """

    _extras: tuple[Any, ...] = ()  # `Extras`, or only its fields until they are first read.
    _rules: RowRules = NO_RULES  # Those of the encoder that made it.
    _id_count: int | None = None  # The size of its vocabulary, which is all that a pickle keeps.
    _label_kind: LabelKind | None = None  # None leaves it to the drawing to judge from the values.

    @property
    def lengths(self) -> NDArray[np.int64]:
        """The number of tokens in each row, padding aside.

        >>> enc(["red fox", "owl"]).lengths.tolist()
        [4, 3]
        """
        if (lengths := extras_of(self).lengths) is not None:
            return lengths
        if "attention_mask" not in self:
            raise AttributeError("a Batch without an attention_mask does not know its lengths")
        return np.array(self["attention_mask"].sum(1).tolist(), np.int64)

    @property
    def source_rows(self) -> NDArray[np.int64]:
        """The input sample that each row came from. With `overlap`, several share one.

        >>> enc(["a b c", "d"], max_length=4, overlap=1).source_rows.tolist()
        [0, 0, 1]
        """
        rows = extras_of(self).source_rows
        return np.arange(len(self["input_ids"])) if rows is None else rows

    @property
    def offsets(self) -> NDArray[np.int32]:
        """Each token's start and end in its text, in code points. It needs `align=True`.

        The shape is (rows, width, 2). The template's tokens and padding have (0, 0).

        >>> enc("red fox", align=True).offsets.tolist()
        [[[0, 0], [0, 3], [4, 7], [0, 0]]]
        """
        return aligned(extras_of(self).offsets, "offsets")

    @property
    def word_ids(self) -> NDArray[np.int32]:
        """The number of each token's word within its text. It needs `align=True`.

        The template's tokens and padding have -1.

        >>> enc("red tokenizers", align=True).word_ids.tolist()
        [[-1, 0, 1, 1, 1, -1]]
        """
        return aligned(extras_of(self).word_ids, "word_ids")

    @property
    def sequence_ids(self) -> NDArray[np.int32]:
        """Which text of its sample each token is from: 0 or 1 in a pair. It needs `align=True`.

        The template's tokens and padding have -1.

        >>> enc("red fox", "owl", align=True).sequence_ids.tolist()
        [[-1, 0, 0, -1, 1, -1]]
        """
        return aligned(extras_of(self).sequence_ids, "sequence_ids")

    @property
    def special_tokens_mask(self) -> NDArray[np.bool_]:
        """True on the template's tokens and on padding. It needs `align=True`.

        >>> enc(["red fox", "owl"], align=True).special_tokens_mask.tolist()
        [[True, False, False, True], [True, False, True, True]]
        """
        return self.sequence_ids < 0

    def to(self, device: Any, **options: Any) -> "Batch":
        """A new batch with its torch tensors moved. Other values and the attributes are shared.

        - `device`: what `torch.Tensor.to` takes, such as `"cuda"`.
        - `options`: passed on to it, such as `non_blocking=True`.

        >>> enc("red fox", return_tensors="pt").to("cpu")["input_ids"]
        tensor([[ 101, 2417, 4419,  102]])
        """
        if any(hasattr(v, "__dlpack__") and not hasattr(v, "to") for v in self.values()):
            raise TypeError("only torch tensors can be moved; ask for return_tensors='pt'")
        moved = self.copy()
        moved.update({k: v.to(device, **options) for k, v in self.items() if hasattr(v, "to")})
        return moved

    def copy(self) -> "Batch":
        """A new batch with the same attributes. The arrays are shared, as in `dict.copy`.

        >>> batch = enc("red fox")
        >>> copied = batch.copy()
        >>> del copied["token_type_ids"]
        >>> len(batch), len(copied), copied.lengths.tolist()
        (3, 2, [4])
        """
        copied = Batch(self)
        vars(copied).update(vars(self))
        return copied

    def __repr__(self) -> str:
        return f"Batch({super().__repr__()})"

    def _repr_html_(self) -> str | None:
        from tokenloom._arrays.notebook import batch_html

        return batch_html(self, extras_of(self).lengths, self._rules, self._label_kind)

    def __getstate__(self) -> dict[str, Any]:
        state = dict(vars(self))
        if state.pop("_rules", None):
            state["_id_count"] = id_count_of(self)
        return state


def make_batch(inputs: dict[str, Any], extras: tuple[Any, ...], rules: RowRules) -> Batch:
    batch = Batch(inputs)
    batch._extras = extras
    batch._rules = rules
    return batch


def set_label_kind(batch: object, kind: LabelKind) -> None:
    """Does nothing to the other mappings that a subclass of `Pad` may return."""
    if isinstance(batch, Batch):
        batch._label_kind = kind


def extras_of(batch: Batch) -> Extras:
    if type(batch._extras) is tuple:
        batch._extras = Extras(*batch._extras)
    return cast(Extras, batch._extras)


def id_count_of(batch: Batch) -> int | None:
    return batch._id_count or batch._rules.id_count
