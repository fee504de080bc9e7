"""What happens within a call to ``step`` or ``reset``. Time runs from left to right."""

from itertools import pairwise

from masktut.lessons.diagrams.diagram import Diagram
from masktut.lessons.diagrams.sheet import GREY, NORMAL, Sheet
from masktut.lessons.studies.plots import FLAWED, MASKED, VARIANT


def reset_timeline() -> Diagram:
    """Stable-Baselines3's automatic reset, which leaves a stale mask in ``info``."""
    sheet = Sheet(246)
    _span(sheet, 62, 376, 24, "one call to step()")
    before = sheet.box(31, 66, 54, 44, "state")
    final = sheet.box(156, 66, 92, 44, "final state", FLAWED, detail="old episode")
    first = sheet.box(310, 66, 100, 44, "first state", MASKED, detail="new episode")
    for start, end, cause in [(before, final, "action"), (final, first, "reset")]:
        sheet.arrow(start.right, end.left)
        sheet.label((start.right[0] + end.left[0]) / 2, 54, cause, GREY)

    sheet.label(4, 146, "step()\nreturns", align="left")
    sheet.label(4, 213, "the vector\nenv keeps", align="left")
    info = sheet.box(156, 146, 132, 56, "info", FLAWED, detail="✗ a stale mask,\nfor the final state")
    observation = sheet.box(296, 146, 120, 56, "observation", MASKED, detail="of the first state")
    kept = sheet.box(
        296, 213, 120, 56, "reset_infos", MASKED, detail="✓ the right mask,\nfor the first state"
    )
    sheet.arrow(final.bottom, info.top, color=FLAWED)
    sheet.arrow((observation.x, first.bottom[1]), observation.top, color=MASKED)
    sheet.arrow(first.right, (375, first.y), (375, kept.y), kept.right, color=MASKED)
    return sheet.finish(
        "Within one call to step, the env reaches the old episode's final state and is then reset to the new "
        "episode's first state. The returned observation is the first state's. The returned info is the "
        "final state's, so its mask is stale. The right mask is in reset_infos."
    )


def autoreset_modes() -> Diagram:
    """What each call returns around an episode's end, in Gymnasium's three modes."""
    step, states = "step(action)", ["final state", "first state", "second state"]
    # Each call, and what else it does. A mode's last call returns the last of the states.
    modes = {
        "NEXT_STEP": [(step, ""), (step, "ignores the action,\nand resets"), (step, "")],
        "SAME_STEP": [(step, "resets, and puts the\nfinal state in info"), (step, "")],
        "DISABLED": [(step, ""), ("reset()", "you must call it"), (step, "")],
    }
    sheet = Sheet(452)
    sheet.label(4, 9, "In each row, the episode ends during the first call.", GREY, align="left")
    for row, (mode, calls) in enumerate(modes.items()):
        top = 26 + 144 * row
        sheet.line((4, top), (376, top), width=0.5)
        sheet.title(top + 14, mode)
        for column, ((call, remark), state) in enumerate(zip(calls, states[-len(calls) :], strict=True)):
            x = 62 + 128 * column
            color, episode = (GREY, "old episode") if state == states[0] else (MASKED, "new episode")
            called = sheet.box(x, top + 51, 114, 52, call, detail=remark, tint=0)
            result = sheet.box(x, top + 117, 114, 38, state, color, detail=episode)
            sheet.arrow(called.bottom, result.top, color=color)
            sheet.label(x + 8, top + 87, "returns", color, align="left")
            if column:
                sheet.arrow((x - 71, called.y), called.left)
    return sheet.finish(
        "Three timelines show what a vector env returns as an episode ends. With NEXT_STEP, a step returns "
        "the final state, and the next step ignores its action and returns the new episode's first state. "
        "With SAME_STEP, the step returns the first state at once, and puts the final state in info. With "
        "DISABLED, a step returns the final state, and you call reset to get the first state."
    )


def turn_timeline() -> Diagram:
    """A two-player game, as an agent sees it through a Gymnasium adapter."""
    sheet = Sheet(186)
    calls = [(4, 82, "reset()"), (94, 229, "step(action)"), (241, 376, "step(action)")]
    for left, right, call in calls:
        _span(sheet, left, right, 24, call)
    moves = [sheet.box(43, 64, 74, 54, "opponent", VARIANT, detail="opens, if\nit starts", dashed=True)]
    for left, _, _ in calls[1:]:
        moves.append(sheet.box(left + 26, 64, 50, 54, "agent", MASKED, detail="moves"))
        moves.append(sheet.box(left + 100, 64, 70, 54, "opponent", VARIANT, detail="replies"))
    for earlier, later in pairwise(moves):
        sheet.arrow(earlier.right, later.left)
    for move in moves[::2]:
        read = "observation\nmask" if move is moves[0] else "observation\nmask\nreward"
        sheet.arrow(move.bottom, (move.x, 114), color=MASKED)
        sheet.label(move.x, 123 + 7.5 * read.count("\n"), read, MASKED)
    sheet.label(190, 176, "A call returns on the agent's turn, or when the game is over.", GREY)
    return sheet.finish(
        "A timeline shows a two-player game behind a Gymnasium adapter. The call to reset covers the "
        "opponent's opening move, if the opponent starts. Each call to step covers the agent's move and then "
        "the opponent's reply. The observation, mask and reward are read after the reply."
    )


def _span(sheet: Sheet, left: float, right: float, y: float, call: str) -> None:
    """A bracket over everything that happens during one call."""
    sheet.line((left, y + 7), (left, y), (right, y), (right, y + 7))
    sheet.label((left + right) / 2, y - 12, call, size=NORMAL, bold=True)
