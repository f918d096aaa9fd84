"""Compatibility with the files, options and Python API of ROCDesk 0.1.0."""
