"""The names of the exports. The command's help needs them, and nothing heavier."""

CODE = ("python", "c", "sql", "excel")
"""These compute all that `predict` does."""
FORMATS = ("text", *CODE, "latex", "sympy")
"""Those that are text."""
WORKBOOK = "xlsx"
