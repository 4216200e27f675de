"""Standard errors and intervals, given the form of a formula."""
