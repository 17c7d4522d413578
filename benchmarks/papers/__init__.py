"""Runs the experiments of both papers, and writes docs/papers.md: `python -m benchmarks.papers`."""
