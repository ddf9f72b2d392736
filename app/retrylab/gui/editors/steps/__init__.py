"""The list of a flow's steps, and picking values from their answers."""
