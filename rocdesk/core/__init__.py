"""Building blocks that every layer uses. Nothing here imports another package of ROCDesk."""
