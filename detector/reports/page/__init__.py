"""The incident view. Filters choose the cards and the timeline of an `IncidentView`, and `reports.html` draws that."""
