"""The learned alerts. `dispatch` runs the learners, and each builds on `learner`."""
