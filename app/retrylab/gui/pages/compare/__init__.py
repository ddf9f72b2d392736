"""The Compare view: policies side by side on a simulated fleet."""
