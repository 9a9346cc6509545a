"""Observations in, alert changes out. No I/O and no clock: the same stream always gives the same output."""
