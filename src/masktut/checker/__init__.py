"""`check_masks`: play an env, and report what is wrong with its masks.

- ``play``: the function itself.
- ``player``: the loop, which calls each check in turn. ``head_by_head`` has it for dependent heads.
- ``checks``: a function for each.
- ``tries``: what the forbidden choices that were tried add up to.
- ``action_trace``: what the wrappers do to an action on its way to the env.
- ``calls``: ``reset`` and ``step``, with what goes wrong in them as findings.
- ``findings``: their codes and fixes.
- ``report``: how the result is shown.
- ``digest``: short keys by which to tell whether something was seen before.
"""

from masktut.checker.findings import Finding
from masktut.checker.play import check_masks
from masktut.checker.report import MaskReport

__all__ = ["Finding", "MaskReport", "check_masks"]
