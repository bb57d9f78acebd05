"""Which job a transcriber works on next, and the threads that do the work."""
