"""kubectl's and oc's output for people, as people paste it."""
