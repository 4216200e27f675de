"""The distribution from which the default search draws parts of formulas, and how it learns."""
