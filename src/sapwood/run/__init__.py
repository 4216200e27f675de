"""Budgets, rounds and threads."""
