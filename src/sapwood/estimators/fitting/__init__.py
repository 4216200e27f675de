"""The steps of a fit, which `fit.py` joins: from a table to a problem, and on to a result."""
