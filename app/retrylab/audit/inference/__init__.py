"""From observed attempts to a policy. Pure, and with no knowledge of any HTTP library."""
