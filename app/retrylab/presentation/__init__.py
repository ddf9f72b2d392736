"""What Present mode shows, apart from its widgets: replays, captions and the bundled stories."""
