"""EventRateAnomaly: the learner in `anomalies`, and its parts."""
