"""Study planning."""
