"""Logistic regression, its validation and its calibration."""
