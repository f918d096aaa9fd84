"""The file formats of other reader-study programs."""
