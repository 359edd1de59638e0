"""What every step can do."""

from abc import ABC, abstractmethod

from tokenloom._compiler.cuts.junctions import Junctions
from tokenloom._compiler.tables import Tree


class Step(ABC):
    @abstractmethod
    def tables(self) -> Tree:
        """What its native counterpart takes; `kind` names that (native/pipeline/load.cpp)."""

    def examine(self, junctions: Junctions) -> None:
        """Say what the step does at each junction, and to the characters beside it."""
        junctions.refuse_all()

    @property
    def positional(self) -> bool:
        """Whether it treats the start of a row or of a stretch specially."""
        return False
