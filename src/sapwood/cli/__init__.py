"""The sapwood command."""
