"""Sapwood finds short, readable formulas and programs in data."""
