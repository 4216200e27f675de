"""Long tables, wide tables, long runs and clusters."""
