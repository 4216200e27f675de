"""The search under units or guesses, which runs the algorithm on restatements of a problem."""
