"""The tools that Sapwood is set beside. Each module is a `benchmarks.method.Method`."""
