"""What the window keeps in its data folder."""
