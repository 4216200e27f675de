"""The search algorithms, behind one protocol."""
