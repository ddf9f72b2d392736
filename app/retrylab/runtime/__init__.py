"""Settings of the Python process itself: its garbage collector and its signals."""
