"""What the Your app tab shows and remembers."""
