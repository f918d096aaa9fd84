"""The analyses. Each has options, a `compute` function and a `describe` function."""
