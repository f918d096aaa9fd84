"""Controllers for files, exports, crash recovery and unexpected errors."""
