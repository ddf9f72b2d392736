"""An audit in plain sentences, the same in the window, the terminal and the report."""
