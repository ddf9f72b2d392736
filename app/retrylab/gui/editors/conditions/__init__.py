"""The controls that change the network."""
