"""Rules on claims and volumes."""
