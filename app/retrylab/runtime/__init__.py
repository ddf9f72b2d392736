"""Settings of the Python process itself: its garbage collector, signals and console."""
