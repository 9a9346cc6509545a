"""Settings and their validation: flags, then `DETECTOR_*` variables, then one YAML file."""
