"""Delimited text: CSV, TSV and clipboard contents."""
