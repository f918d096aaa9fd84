"""A format-independent model of results, which the window, the terminal and the exporters render."""
