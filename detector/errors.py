"""The one error that reaches a person."""


class DetectorError(Exception):
    """Bad input, configuration or surroundings. Printed without a traceback: say what, where and what to do."""
