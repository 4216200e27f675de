"""The `plot` method of a formula, and of what a search learns."""

from typing import Any


class Plottable:
    """Something that `sapwood.report` can draw. That is imported only when it is asked to."""

    def plot(self, ax: Any = None) -> Any:
        """Draw it with Matplotlib, on `ax` or in a new figure, and return the axes."""
        from sapwood.report.plots import plot_object

        return plot_object(self, ax)
