"""Formulas written out for other tools. Each export walks the tree; none parses text."""
