"""The test as the forms hold it, and pure changes to it."""
