"""The entries and events of a run, and the record that the events are folded into."""
