"""How many calls of a fitness it takes to find a program. See `__main__.py`."""
