"""Masking what the proxy sees and adding it to the run, once the relay has passed it on."""
