"""What Rille raises, and warns with."""


class Error(Exception):
    """A call that Rille refused, or that failed. The message names the cause."""

    __module__ = "rille"


class RilleWarning(UserWarning):
    """Something to know of a call that went on, such as that it did not converge."""

    __module__ = "rille"
