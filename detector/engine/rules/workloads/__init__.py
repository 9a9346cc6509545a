"""Rules on the controllers that own pods."""
