"""Changing a form without sampling: fitting, pruning, tidying, and making its numbers simple."""
