"""Alerts with one cause make one incident."""
