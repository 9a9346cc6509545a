"""Containers for what the engine remembers. They know nothing of Kubernetes."""
