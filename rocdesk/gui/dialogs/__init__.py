"""Dialogs, for input that needs more than one click."""
