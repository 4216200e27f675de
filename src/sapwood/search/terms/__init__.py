"""The default search: it samples parts of formulas, and lets algebra decide where they belong.

Start at `search.py`, which runs `climbing/climbs.py` on each island. The words used throughout:

form       A formula as a sum of products of powers, in a flat array (`kernels/forms/nodes.py`).
climb      One form, improved by move after move until the moves stop paying.
archive    The best form of each size, which all islands share between rounds.
link       A function of y that a climb fits in its place, such as 1/y or log(y).
lens       How a residual is measured: plainly, or relative to y.
evidence   How many rows a loss counts as, when it is weighed against a form's length.
scope      The link, lens, rows and evidence that a form is being fitted with.
nats       The unit of description length. A form's score is its misfit plus its cost, in nats.
effort     Counted work. It stands in for time, so that a seed fixes the result.
"""
