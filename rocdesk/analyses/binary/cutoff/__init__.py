"""The cut-off analysis."""
