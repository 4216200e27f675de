"""Thresholds and rules, which have no slope to follow and so are found by sorting."""
