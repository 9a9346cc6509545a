"""Mirrors what the engine holds as firing to Alertmanager. This is where the wall clock comes in."""

from detector.delivery.service import Delivery

__all__ = ["Delivery"]
