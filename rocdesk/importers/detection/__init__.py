"""Detection of the header, footer, units and decimal marks in a grid of cells, and conversion of its columns."""
