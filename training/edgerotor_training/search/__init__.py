"""The genetic search over the CNN's shape. See docs/evaluation.md."""
