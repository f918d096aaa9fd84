"""The sample types, one for each kind of study."""
