"""What goes wrong with input."""


class InputError(ValueError):
    """Bad data or a bad option. The message names the cause, the place and the remedy."""


class NotFinite(InputError):
    """A pass met a missing or infinite cell. The caller, who knows the columns' names, looks for it."""


class DoesNotApply(Exception):
    """A rule has no answer for this data. The message becomes the estimate's `reason`."""
