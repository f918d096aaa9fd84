"""A table as it was read, the steps that transform it, and its columns decoded into variables."""
