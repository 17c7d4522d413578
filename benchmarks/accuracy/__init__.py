"""Measures the orders recipe, and writes docs/accuracy.md: `make accuracy`."""
