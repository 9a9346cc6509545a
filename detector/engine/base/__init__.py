"""What every stage of the engine is built from. Nothing here knows of a cluster's objects."""
