"""The window's tabs, and Present mode."""
