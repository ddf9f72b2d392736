"""The policy form."""
