"""What every step can do."""

from abc import ABC, abstractmethod

from tokenloom._compiler.cuts.junctions import Junctions
from tokenloom._compiler.tables import Tree
from tokenloom._compiler.unicode import CharSet
from tokenloom._records import Record


class Step(Record, ABC):
    @abstractmethod
    def tables(self) -> Tree:
        """What its native counterpart takes; `kind` names that (native/pipeline/load.cpp)."""

    def examine(self, junctions: Junctions) -> None:
        """Say what the step does at each junction, and to the characters beside it."""
        junctions.refuse_all()

    def leaves_after_space(self, chars: CharSet) -> CharSet:
        """Which of these, after a space, stay next to it in one piece and stay visible."""
        return CharSet()

    @property
    def positional(self) -> bool:
        """Whether it treats the start of a row or of a stretch specially."""
        return False
