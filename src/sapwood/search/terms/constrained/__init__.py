"""Searching under a user's constraints."""
