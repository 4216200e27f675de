"""A Bayesian network with decision trees over discrete and continuous variables, as in hBOA."""
