"""`Record` and `Value` behave as the frozen dataclasses that they stand in for."""

from dataclasses import FrozenInstanceError, asdict, field, replace

import pytest

from tokenloom._records import Record, Value


class Point(Value):
    x: int
    y: int = 0


class Size(Value):
    x: int
    y: int = 0


class Shape(Record, kw_only=True):
    name: str
    points: list = field(default_factory=list, repr=False)


def test_values_are_equal_by_class_and_fields():
    assert Point(1) == Point(y=0, x=1) == replace(Point(1, 2), y=0) != Size(1)
    assert len({Point(1), Point(y=0, x=1), Point(0, 1), Size(1)}) == 3
    assert Shape(name="a") != Shape(name="a")


def test_fields_keep_their_order_and_defaults():
    assert list(vars(Point(y=2, x=1))) == list(Point.__match_args__) == ["x", "y"]
    assert asdict(Shape(name="a")) == {"name": "a", "points": []}
    assert Shape(name="a").points is not Shape(name="a").points
    assert (repr(Point(1)), repr(Shape(name="a"))) == ("Point(x=1, y=0)", "Shape(name='a')")


@pytest.mark.parametrize(
    "make", [Point, lambda: Point(1, 2, 3), lambda: Point(1, x=1), lambda: Shape("a")]
)
def test_wrong_arguments(make):
    with pytest.raises(TypeError):
        make()


def test_fields_are_frozen():
    with pytest.raises(FrozenInstanceError):
        Point(1).x = 2
