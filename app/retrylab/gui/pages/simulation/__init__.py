"""What the Compare and Tune views share: their workers, their progress and their fleet form."""
