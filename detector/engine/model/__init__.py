"""What is known about a cluster: one view for each object, into which state and events are folded."""
