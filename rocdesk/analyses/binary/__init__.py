"""Analyses of a binary outcome."""
