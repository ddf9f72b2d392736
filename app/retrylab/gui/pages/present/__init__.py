"""Present mode: runs and stories, full screen and in large type."""
