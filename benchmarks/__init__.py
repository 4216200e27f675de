"""Benchmarks, each run as `python -m benchmarks.<name>`. See README.md in this folder."""
