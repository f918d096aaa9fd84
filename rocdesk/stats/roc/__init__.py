"""ROC curves, their areas, and comparisons of areas."""
