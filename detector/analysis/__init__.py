"""The engine over input that has an end: files, a snapshot of a cluster, or a stretch of a topic."""
