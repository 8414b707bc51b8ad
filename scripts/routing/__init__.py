"""Builds the training data of the router's model, and measures the router. See docs/internals/routing.md."""
