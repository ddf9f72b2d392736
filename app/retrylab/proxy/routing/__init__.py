"""Who may connect, where a request goes, and how its server is reached."""
