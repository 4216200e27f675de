"""Plots and the HTML page. A figure is plain data, which Matplotlib or the page then draws."""
