"""Genetic programming after Koza (1992), the baseline of the PIPE paper."""
