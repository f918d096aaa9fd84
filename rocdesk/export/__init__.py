"""Renderers that write a report or a figure to a file or to text."""
