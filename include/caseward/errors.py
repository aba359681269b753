class UserError(Exception):
    """A mistake that the user can mend. The message names the file, the place and the cure."""


class Unreachable(UserError):
    """A service did not answer. Unlike other mistakes, it may pass by itself."""
