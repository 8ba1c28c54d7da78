"""For each operation: its options, how they are checked, and the plan that they come to."""
