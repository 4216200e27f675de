"""`SymbolicTransformer`: the scikit-learn front of constructed features."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import OneToOneFeatureMixin, TransformerMixin

from sapwood.estimators.base import SymbolicEstimator
from sapwood.estimators.construction import Construction
from sapwood.estimators.settings import DEFAULT_COMPONENTS

if TYPE_CHECKING:
    from sapwood.search.constraints import Constraints


@dataclass(kw_only=True, eq=False, repr=False)
class SymbolicTransformer(TransformerMixin, SymbolicEstimator[Construction]):
    """Constructs a few features that predict `y`, no two alike, for another model to use.

    >>> import numpy as np
    >>> X = np.random.default_rng(0).uniform(1, 3, (200, 3))
    >>> y = X[:, 0] * X[:, 1] + np.sin(X[:, 2])
    >>> SymbolicTransformer(n_components=2, random_state=0).fit(X, y).formulas_
    [Formula.parse('x0*x1'), Formula.parse('sin(x2)')]

    `y` may be numbers, several columns of them, or labels as text.

    Parameters
    ----------
    n_components : int, default=3
        How many features to construct. There are fewer if any more would be near copies.
    loss : str or function, default="auto"
        For numeric targets, as in `SymbolicRegressor`.
    constraints : Constraints, default=None
        What the formulas that the features are taken from must obey.

    Attributes
    ----------
    formulas_ : list of Formula
        The features. The other attributes are `SymbolicRegressor`'s, and describe the search.
    """

    n_components: int = DEFAULT_COMPONENTS
    loss: Any = "auto"
    constraints: Constraints | None = None

    _kind = Construction

    def transform(self, X: Any) -> NDArray[np.float64]:
        """Return a column for each feature, in float64."""
        frame = self._frame(X)
        return np.column_stack(self._fitted.values(frame))

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Return feature0, feature1 and so on. `input_features` is only checked."""
        OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        return np.array(list(self._fitted.formulas), dtype=object)
