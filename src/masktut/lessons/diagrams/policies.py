"""Masks that depend on an earlier choice, or are learned."""

from masktut.lessons.diagrams.diagram import Diagram
from masktut.lessons.diagrams.sheet import GREY, NORMAL, Box, Sheet
from masktut.lessons.studies.plots import MASKED, UNMASKED


def action_tree() -> Diagram:
    """An action as two choices: a job, and then a machine that can do it."""
    # Each job's height and probability, and its machines' probabilities. A forbidden choice has 0.
    jobs = [(76, 0.6, [0.7, 0, 0.3]), (150, 0, []), (224, 0.4, [0, 0.5, 0.5])]
    sheet = Sheet(322)
    sheet.label(92, 11, "π(job)", size=NORMAL, bold=True)
    sheet.label(260, 11, "π(machine | job)", size=NORMAL, bold=True)
    root = sheet.box(28, 150, 48, 26, "state")
    for job, (y, chance, machines) in enumerate(jobs):
        node = _branch(sheet, root, Box(148, y, 60, 26), f"job {job}", chance, taken=job == 0)
        if not machines:
            sheet.label(186, y, "no machine can do it", UNMASKED, align="left")
        for machine, given in enumerate(machines):
            leaf = Box(330, y + 32 * (machine - 1), 92, 26)
            _branch(sheet, node, leaf, f"machine {machine}", given, taken=job == machine == 0)
    product = "0.6 \N{MULTIPLICATION SIGN} 0.7 = 0.42"
    sheet.box(190, 303, 372, 32, f"The thick path: π(job 0, machine 0) = {product}", MASKED, tint=0.3)
    return sheet.finish(
        "A tree branches from a state into three jobs. Job 1 is forbidden, because no machine can do it. "
        "Each of the others branches into three machines: machine 1 is forbidden for job 0, and machine 0 "
        "for job 2. One path is highlighted. It picks job 0 with probability 0.6, then machine 0 with "
        "probability 0.7 given that job, so the pair has their product, 0.42."
    )


def _branch(sheet: Sheet, parent: Box, child: Box, name: str, chance: float, *, taken: bool) -> Box:
    """Draw a choice, and the edge to it with its probability."""
    color, forbidden = MASKED if chance else UNMASKED, not chance
    sheet.box(*child, f"✗ {name}" if forbidden else name, color, dashed=forbidden, tint=0.3 if taken else 0.1)
    bend = (child.left[0] - 40, child.y)
    sheet.arrow(parent.right, bend, child.left, color=color, dashed=forbidden, width=3 if taken else 1)
    sheet.label(bend[0] + 17, child.y - 10, f"{chance:g}", color, bold=taken)
    return child


def masknet_pipeline() -> Diagram:
    """A mask that is learned from which actions worked."""
    chances, threshold = [0.97, 0.08, 0.71, 0.35, 0.02], 0.5
    flags = [int(chance >= threshold) for chance in chances]
    sheet = Sheet(356)
    sheet.label(124, 42, "tried actions", align="right", size=NORMAL)
    tried = sheet.box(246, 42, 226, 76, tint=0.04)
    columns = {"state": "A\nA\nB", "action": "0\n1\n3", "worked?": "✓ yes\n✗ no\n✗ no"}
    for x, (name, entries) in zip((174, 240, 312), columns.items(), strict=True):
        sheet.label(x, 17, name, bold=True)
        sheet.label(x, 51, entries)

    network = sheet.box(246, 126, 120, 28, "network", MASKED)
    sheet.arrow(tried.bottom, network.top)
    sheet.label(254, 95, "train", GREY, align="left")
    sheet.label(124, 126, "any state", align="right", size=NORMAL)
    sheet.arrow((133, 126), network.left)

    guessed, mask = (sheet.box(246, y, 226, 36, tint=0) for y in (188, 266))
    sheet.label(124, guessed.y, "probability that\neach action is legal", align="right", size=NORMAL)
    sheet.cells(136, guessed.y, chances, step=44)
    sheet.arrow(network.bottom, guessed.top)
    sheet.label(254, 154, "predict", GREY, align="left")

    sheet.label(124, mask.y, "mask", align="right", size=NORMAL)
    sheet.cells(136, mask.y, flags, flags, step=44)
    sheet.arrow(guessed.bottom, mask.top)
    sheet.label(254, 226, f"threshold: allow\n{threshold} and above", GREY, align="left")

    policy = sheet.box(246, 332, 226, 42, "policy", MASKED, detail="picks among the allowed actions")
    sheet.arrow(mask.bottom, policy.top, color=MASKED)
    return sheet.finish(
        "A table of tried actions, each with its state and whether it worked, trains a network. For any "
        "state, the network gives each action a probability of being legal: here 0.97, 0.08, 0.71, 0.35 and "
        "0.02. A threshold of 0.5 turns these into the flags 1, 0, 1, 0, 0, which mask the policy."
    )
