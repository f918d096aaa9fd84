"""Readers of data files. Each returns a `Dataset`."""
