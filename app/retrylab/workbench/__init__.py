"""The open test with its undo stack, the history of runs, and the saved state. No Qt here."""
