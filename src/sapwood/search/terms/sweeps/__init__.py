"""Sweeps: every small expression in a vocabulary drawn from the model, tried singly and in pairs.

Drawing candidates one by one repeats the shortest and seldom meets the rest. A sweep builds each
from two earlier ones by one operation on a few rows, so it meets them all, cheapest first.
"""
