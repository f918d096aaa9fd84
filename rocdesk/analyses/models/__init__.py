"""Prediction models, predicted risks and marker screening."""
