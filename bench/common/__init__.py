"""Measures, timing and output, for the benchmarks and the tests."""
