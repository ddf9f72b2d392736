"""The Tune view: a search for the policy that meets the user's needs."""
