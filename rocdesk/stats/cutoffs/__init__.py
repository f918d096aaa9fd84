"""Cut-off selection, and the accuracy measures at a cut-off."""
