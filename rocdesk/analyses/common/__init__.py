"""Fields, phrases, citations and plots that several analyses share."""
