"""ObjectsPilingUp: the learner in `piling_up`, and its model."""
