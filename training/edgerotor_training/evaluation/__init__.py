"""Measures recipes, and the papers' comparisons, on recordings held out. See docs/evaluation.md."""
