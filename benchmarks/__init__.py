"""Measurements of speed and accuracy, and the pages that they write."""
