"""Rules on OpenShift's operators and upgrades."""
