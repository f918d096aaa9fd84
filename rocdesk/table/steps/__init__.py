"""Steps that transform a table. Each returns a new `Dataset` that shares the unchanged columns."""
