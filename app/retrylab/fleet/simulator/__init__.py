"""Simulating one policy on a fleet of devices, on a virtual clock."""
