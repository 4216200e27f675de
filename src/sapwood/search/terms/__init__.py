"""The default search: it samples parts of formulas, and lets algebra decide where they belong.

Start at `search.py`, which runs `climbing/climbs.py` on each island. `island.py` has the records,
`tuning.py` the tuned numbers, and `docs/architecture.md` a glossary.

Only the steps of a climb take the whole `Island`. All that they call takes the records that it
uses, and what a function writes is its first argument or its result.
"""
