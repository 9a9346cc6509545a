"""Rules on Services, and on what sends traffic to them."""
