"""Fitting a formula's constants, pricing it, and choosing among formulas.

Searches propose formulas, and this layer finishes them. Start reading at `choice.py`.
"""
