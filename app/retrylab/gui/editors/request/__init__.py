"""The request: its bar, its details, its environments, and sending it."""
