"""Formulas as nested sums of products of powers: their values, their fit and their screening."""
