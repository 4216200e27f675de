"""Operators and formulas: parsing, printing, simplifying, bounding and exporting."""
