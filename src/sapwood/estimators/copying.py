"""How an estimator is copied, cloned and pickled."""

from __future__ import annotations

from copy import copy, deepcopy
from dataclasses import replace
from typing import Any, Self

import cloudpickle
from sklearn.base import BaseEstimator

from sapwood.estimators.redaction import redacted


class Copying(BaseEstimator):
    """A part of `SymbolicEstimator`. A Dask client is a connection, so copies share it."""

    client: Any

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = memo[id(self)] = copy(self)
        for name in vars(self).keys() - {"client", "_fitted"}:  # A fit never changes.
            setattr(twin, name, deepcopy(getattr(self, name), memo))
        return twin

    def __sklearn_clone__(self) -> Self:
        unconnected = copy(self).set_params(client=None)
        return BaseEstimator.__sklearn_clone__(unconnected).set_params(client=self.client)

    def __getstate__(self) -> dict[str, bytes]:
        """People hand pickles on, so one holds neither a connection nor any training row."""
        address = self.client if isinstance(self.client, str) else None
        state = {**super().__getstate__(), "client": address}
        if (fitted := state.get("_fitted")) and fitted.has_fronts:
            results = tuple(result.without_rows() for result in fitted.results)
            twin: Any = copy(self)
            twin._adopt(redacted(replace(fitted, results=results)))
            state |= {"_fitted": twin._fitted, "distribution_": twin.distribution_}
        # Plain pickle refers to a function by name, which finds nothing in another process if a
        # script or a notebook defined it. Cloudpickle carries such operators along.
        return {"cloudpickle": cloudpickle.dumps(state)}

    def __setstate__(self, state: dict[str, bytes]) -> None:
        super().__setstate__(cloudpickle.loads(state["cloudpickle"]))
