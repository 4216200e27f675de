"""A whole model in another language, so that it gives what `predict` gives."""
