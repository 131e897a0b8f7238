"""Trains the classifier in csrc/classifier/. See docs/internals/classifier.md."""
