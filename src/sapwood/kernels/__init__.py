"""Compiled numerics: vector maths, the interpreter, screening and least squares."""
