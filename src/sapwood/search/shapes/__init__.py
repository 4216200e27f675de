"""Building formulas of shapes: peaks, decays, waves and the others of `fitting/shapes.py`.

Their centres, widths and frequencies have to be placed before least squares can move them, which
sampling does badly and a scan does well. `scan.py` places them, and `growth.py` combines them.
"""
