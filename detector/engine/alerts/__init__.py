"""From findings on objects to alerts on their owners, and the life cycle of those alerts."""
