"""What `check_masks` found, for a terminal and for a notebook."""

from dataclasses import dataclass
from html import escape

from masktut.checker.findings import Finding

_RULES_UNTESTED = (
    "Not tested: whether the masks match the env's rules. A mask that is inverted or a step late\n"
    "can pass. To test that, pass illegal=."
)
_FORBIDDEN_UNTESTED = (
    "Not tested: whether the masks hide a legal move. The env refuses whatever its mask forbids,\n"
    "as TurnBasedEnv does, so no forbidden move reached the rules."
)


@dataclass(frozen=True, repr=False)
class MaskReport:
    """The result of `check_masks`. Print it, or end a notebook cell with it.

    Attributes:
        findings: Errors first, then warnings, with at most one for each code.
        steps: How many actions were played.
        episodes: How many episodes were begun.
        source: Where the mask in use came from, or None if there was none.
        rules_tested: False if `check_masks` was not told what is ``illegal``.
        forbidden_tested: False if a forbidden choice was to be tried, but could not reach the env's rules.
    """

    findings: list[Finding]
    steps: int
    episodes: int
    source: str | None
    rules_tested: bool = True
    forbidden_tested: bool = True

    @property
    def ok(self) -> bool:
        """False if there is an error. Warnings leave it true."""
        return all(finding.severity != "error" for finding in self.findings)

    def __bool__(self) -> bool:
        # Or `assert check_masks(env)` would always pass.
        return self.ok

    def __repr__(self) -> str:
        return "\n\n".join([self._headline(), *map(str, self.findings)])

    def _repr_html_(self) -> str:
        blocks = [f"<p><b>{escape(self._headline())}</b></p>"]
        for finding in self.findings:
            colour = "#D55E00" if finding.severity == "error" else "#E69F00"
            blocks.append(
                f'<p style="border-left: 4px solid {colour}; padding-left: 0.7em">'
                f"<b>{finding.severity.capitalize()}: {escape(finding.code)}</b> "
                f"(step {finding.step}, seed {finding.seed})<br>{escape(finding.message)}<br>"
                f"<b>Fix:</b> {escape(finding.fix)}</p>"
            )
        return f"<div>{''.join(blocks)}</div>"

    def _headline(self) -> str:
        errors = sum(finding.severity == "error" for finding in self.findings)
        found = f"{_count(errors, 'error')} and {_count(len(self.findings) - errors, 'warning')}"
        played = f"{_count(self.steps, 'step')} over {_count(self.episodes, 'episode')}"
        source = f", with masks from {self.source}" if self.source else ""
        limit = ""
        if self.ok and not (self.rules_tested and self.forbidden_tested):
            limit = "\n" + (_FORBIDDEN_UNTESTED if self.rules_tested else _RULES_UNTESTED)
        return f"check_masks: {found if self.findings else 'no findings'} in {played}{source}.{limit}"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
