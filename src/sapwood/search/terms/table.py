"""Laying rows out for the kernels."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sapwood.fitting.losses import SQUARED, Loss
from sapwood.kernels.forms.workspace import TINY, Data
from sapwood.kernels.interpreter import aligned
from sapwood.kernels.routines import routines
from sapwood.language.operators import OPERATORS, Operator

_LINE = 8  # float64s in a cache line, which is also the widest vector


class Table:
    """Columns, their logs and other vectors over the same rows. It owns what records point to."""

    def __init__(
        self,
        X: NDArray[np.float64],
        calls: Sequence[Operator],
        loss: Loss = SQUARED,
        real: int | None = None,
    ) -> None:
        """Only the first `real` rows say what a column is like."""
        rows, width = X.shape
        self.calls, self.loss = calls, loss
        self.stride = -(-rows // _LINE) * _LINE
        self.columns = aligned((width, self.stride), np.float64)
        self.columns[:, :rows], self.columns[:, rows:] = X.T, 1.0
        self.logs = np.abs(self.columns, out=aligned(self.columns.shape, np.float64))
        self.lowest = self.columns[:, :real].min(axis=1)
        self.smallest = self.logs[:, :real].min(axis=1)
        is_bit = (self.columns[:, :real] == 0) | (self.columns[:, :real] == 1)
        self.indicators = is_bit.all(axis=1).astype(np.float64)
        self.logs += TINY
        np.log(self.logs, out=self.logs)
        self.routines = routines([*calls, OPERATORS["exp"], OPERATORS["log"]], np.float64)
        self._vectors: list[NDArray[np.float64]] = []

    def hold(self, values: NDArray[np.float64]) -> int:
        """Keep a vector, and return its address."""
        self._vectors.append(aligned((len(values),), np.float64))
        self._vectors[-1][:] = values
        return self._vectors[-1].ctypes.data

    def addresses(self) -> list[int]:
        """The null address, and those of the vectors held."""
        return [0, *(vector.ctypes.data for vector in self._vectors)]

    def symbol(self, name: str) -> int:
        """The symbol of a built-in operator, or -1 if it is not among the calls."""
        return self.calls.index(OPERATORS[name]) if OPERATORS[name] in self.calls else -1

    def describe(self, record: Data, y: NDArray[np.float64] | None = None) -> None:
        """Fill in a `Data` record. A loss of unknown scale needs the targets."""
        for name in ("columns", "logs", "lowest", "smallest", "indicators"):
            record[name] = getattr(self, name).ctypes.data
        record["stride"], record["width"] = self.stride, len(self.columns)
        record["routine"][: len(self.calls)] = self.routines[:-2]
        record["arity"][: len(self.calls)] = [operator.arity for operator in self.calls]
        for name in ("exp", "log", "pow", "sin", "cos"):
            record[f"{name}_symbol"] = self.symbol(name)
        record["exp_routine"], record["log_routine"] = self.routines[-2:]
        record["loss"] = self.loss.routines()
        record["charge"]["routine"] = 0  # The record may be fresh memory.
        if y is not None and (charge := self.loss.record(y)) is not None:
            record["charge"] = charge[0]
