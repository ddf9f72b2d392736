"""What the forms, the timeline and the inspector show, worked out before any painting."""
