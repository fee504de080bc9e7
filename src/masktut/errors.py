"""The errors that a bad mask, or an action that breaks one, raises."""


class MaskError(ValueError):
    """A mask cannot be read. The message says what was found, what was expected and the likely cause."""


class EmptyMaskError(MaskError):
    """A head allows no choice. The message names the row (or env) and the head."""


class ForbiddenActionError(MaskError):
    """An env or a policy was given an action that its mask forbids."""


class StaleMaskError(MaskError):
    """A mask is for a state that the env has left, and cannot be asked for again."""


class MaskWarning(UserWarning):
    """A warning category for your own code. masktut never gives it: a call is right, or it raises."""
