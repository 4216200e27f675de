"""Probability distributions over programs."""
