"""`detector verify`: waits for a rollout, and fails it as soon as the engine's rules show that it cannot succeed."""
