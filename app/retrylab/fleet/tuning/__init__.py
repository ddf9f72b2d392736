"""Searching for the policy that meets the user's needs."""
