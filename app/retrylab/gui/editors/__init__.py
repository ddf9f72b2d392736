"""The forms in which a request, a policy, a scenario or the conditions are edited."""
