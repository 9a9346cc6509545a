"""What a change of state tells that the new state alone does not: restarts, flips, drains, revisions."""
