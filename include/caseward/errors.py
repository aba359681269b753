class UserError(Exception):
    """A mistake that the user can mend. The message names the file, the place and the cure."""
