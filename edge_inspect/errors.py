"""The one exception that this package raises on purpose."""


class InspectError(Exception):
    """Bad input or a missing device. The message names the file or device, the cause and the remedy."""
