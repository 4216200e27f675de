"""Running a search: its budget, rounds, seeds and signals, on threads or on a cluster."""
