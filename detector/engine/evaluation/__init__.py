"""What a rule is, and when and how it is run."""
