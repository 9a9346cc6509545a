"""The incident view. Filters choose the cards and the timeline of a `View`, and `reports.html` draws that."""
