"""Opening, saving, exporting and remembering."""
