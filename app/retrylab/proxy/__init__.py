"""A proxy that puts the conditions between somebody else's app and its server, and records it."""
