"""Searches that use what the user knows: units, guesses, a template, groups of rows.

Each wraps any algorithm. It hands that algorithm other problems, and turns what comes back into
formulas for the user's own. Start reading at `algorithm.py`.
"""
