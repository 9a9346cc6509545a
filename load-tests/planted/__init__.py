"""Judges the ranking of causes on small generated clusters, each with one true cause among decoys.

    cd load-tests
    python -m planted --seeds 1-200            # the scores, and the misses by sort of cause
    python -m planted --seeds 1-200 --shuffle  # also whether other names and another order change a root
    python -m planted --show 17                # one case: what was done, and what the detector made of it

A case follows from how Kubernetes behaves, and knows nothing of how the detector ranks. Seeds below 1000 are for
tuning. Keep the others for the final measurement, or they stop telling anything.
"""
