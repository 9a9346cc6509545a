"""What the detector knows about a cluster, in the one form that every source produces and the engine reads."""
