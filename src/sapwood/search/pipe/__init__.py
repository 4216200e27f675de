"""Probabilistic Incremental Program Evolution (Salustowicz and Schmidhuber, 1997)."""
