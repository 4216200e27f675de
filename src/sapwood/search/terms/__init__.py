"""The default search: it samples parts of formulas, and lets algebra decide where they belong."""
