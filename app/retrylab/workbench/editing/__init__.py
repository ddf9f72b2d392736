"""The open test: editing, undoing, opening and saving it."""
