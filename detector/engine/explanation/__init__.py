"""What `detector explain` answers. It only reads the engine."""
