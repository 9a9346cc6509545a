"""Rules on objects of any kind."""
