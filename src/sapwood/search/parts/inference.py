"""Two ways to learn how the fitness of a Boolean program follows from its truth table."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from sapwood.language.logic import to_column, to_table

MOST_COLUMNS = 2048  # Learning from a call takes time in proportion to the square of this.
SIGNATURE_BITS = 64
_ROUNDING = 1e-7


@dataclass
class RowWeights:
    """A fitness that adds up over rows, and perhaps charges for size, is linear in a program's
    table and size. So it is known wherever those are a combination of scored programs'."""

    width: int
    rank: int = 0
    scale: float = 0.0

    def __post_init__(self) -> None:
        features = self.width + 2
        self.basis = np.zeros((0, features))
        """Orthonormal rows that span the scored programs."""
        self.lines = np.zeros((2, features))
        """The weights, and a random vector that is orthogonal to the basis."""
        self.lines[1] = np.random.default_rng(0).normal(size=features)

    def estimate(self, table: int, size: int) -> float | None:
        fitness, outside = (self.lines @ self._features(table, size)).tolist()
        if abs(outside) > _ROUNDING:
            return None
        return fitness if abs(fitness) > _ROUNDING * self.scale else 0.0

    def learn(self, table: int, size: int, fitness: float) -> None:
        """Take a step of Gram and Schmidt's method, twice over for accuracy."""
        new = features = self._features(table, size)
        for _ in range(2):
            new = new - self.basis[: self.rank] @ new @ self.basis[: self.rank]
        if (length := math.sqrt(new @ new)) < _ROUNDING or not math.isfinite(fitness):
            return
        if self.rank == len(self.basis):
            self.basis = np.vstack([self.basis, np.zeros((self.rank // 2 + 8, len(new)))])
        self.basis[self.rank] = new = new / length
        self.lines[0] += new * (fitness - self.lines[0] @ features) / length
        self.lines[1] -= new * (self.lines[1] @ new)
        self.rank, self.scale = self.rank + 1, max(self.scale, abs(fitness))

    def _features(self, table: int, size: int) -> NDArray[np.float64]:
        features = to_column(table, self.width + 2).astype(np.float64)
        features[-2:] = 1, size
        return features


@dataclass
class Answers:
    """If each case is one output on one row, its errors show the right answer on that row.

    Which case is which need not be known. Over the first programs, a case's errors are the outputs
    on its row or their opposites, and so the two have one signature.
    """

    width: int
    is_sample: bool
    tables: list[int] = field(default_factory=list)
    signatures: NDArray[np.uint64] | None = None
    cases: NDArray[np.int64] | None = None
    """Once they are matched, the case of each bit in `mask`."""
    mask: int = 0
    right: int = 0
    price: float = 0.0
    """Of a wrong bit. In a sample, it stands for the rows that are left out too."""

    def estimate(self, table: int) -> float:
        return self.price * ((table ^ self.right) & self.mask).bit_count()

    def agrees(self, table: int, errors: NDArray[np.float64]) -> bool:
        wrong = to_table(errors[self.cases]) & self.mask
        exact = self.is_sample or math.isclose(errors.sum(), self.estimate(table))
        return exact and wrong == (table ^ self.right) & self.mask

    def learn(self, table: int, errors: NDArray[np.float64]) -> bool:
        """Take one more program's errors, and return whether that has matched the cases."""
        if len(self.tables) == SIGNATURE_BITS:
            return False
        if self.signatures is None:
            self.signatures = np.zeros(len(errors), np.uint64)
        self.signatures <<= np.uint64(1)
        self.signatures |= errors != 0
        self.tables.append(table)
        self.price = max(self.price, float(errors.max()))
        if len(self.tables) < SIGNATURE_BITS and (self.is_sample or len(self.tables) % 8):
            return False
        matched = self._match(self.signatures)
        if matched or len(self.tables) == SIGNATURE_BITS:
            self.signatures = None
        return matched

    def _match(self, of_cases: NDArray[np.uint64]) -> bool:
        of_bits = np.zeros(self.width, np.uint64)
        for table in self.tables:
            of_bits = of_bits << np.uint64(1) | to_column(table, self.width)
        ones = np.uint64(2 ** len(self.tables) - 1)
        cases, bits = (np.minimum(each, each ^ ones) for each in (of_cases, of_bits))
        _, found, places = np.intersect1d(cases, bits, return_indices=True)
        enough = 0.9 * self.width if self.is_sample else len(cases)
        if len(found) < enough or np.isin(bits, bits[places]).sum() > len(places):
            return False
        self.cases, matched = np.zeros(self.width, np.int64), np.zeros(self.width, bool)
        self.cases[places], matched[places] = found, True
        self.mask, self.right = to_table(matched), to_table(of_bits ^ of_cases[self.cases])
        self.price *= len(cases) / len(found)
        return True
