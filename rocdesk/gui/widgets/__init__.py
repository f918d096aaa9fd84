"""Widgets that the panels and dialogs share."""
