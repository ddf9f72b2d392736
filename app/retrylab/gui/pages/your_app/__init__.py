"""The Your app tab, in which the proxy records what a real app does."""
