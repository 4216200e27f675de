"""`Dynamics` and `Invariant`: the kinds of model that have no column to predict."""
