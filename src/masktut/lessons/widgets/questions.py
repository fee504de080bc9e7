"""Multiple-choice questions, made of radio buttons and CSS."""

import re
from dataclasses import dataclass
from html import escape

from IPython.display import HTML

from masktut.lessons.widgets.embedding import read, styled


@dataclass(frozen=True)
class Choice:
    """One answer to a question. Make it with `right` or `wrong`."""

    text: str
    why: str
    is_right: bool


def right(text: str, why: str) -> Choice:
    """The right answer, and the explanation to show when it is picked."""
    return Choice(text, why, is_right=True)


def wrong(text: str, why: str) -> Choice:
    """A wrong answer, and the explanation to show when it is picked."""
    return Choice(text, why, is_right=False)


class Question:
    """A question and its choices, in the order to show them.

    Raises:
        ValueError: Unless exactly one choice is right.
    """

    def __init__(self, text: str, *choices: Choice) -> None:
        n_right = sum(choice.is_right for choice in choices)
        if n_right != 1:
            raise ValueError(
                f"{text!r} has {n_right} right choices, but a question needs exactly one. "
                "Make one choice with right(text, why) and the others with wrong(text, why)."
            )
        self.text = text
        self.choices = choices


def quiz(*questions: Question) -> HTML:
    """Questions to answer by clicking. Every text is plain, except that `backticks` mark code.

    Example:
        >>> question = Question(
        ...     "What does a 1 in `action_mask` mean?",
        ...     wrong("Forbidden", "That is so only in ML-Agents."),
        ...     right("Allowed", "The mask keeps the actions that it marks."),
        ... )
        >>> quiz(question)
        <IPython.core.display.HTML object>
    """
    fieldsets = "".join(_question_html(number, each) for number, each in enumerate(questions, start=1))
    # Radio buttons are grouped within their form, so two quizzes on a page can use the same names.
    return styled(
        read("quiz_style.html")
        + '<form class="masktut-widget masktut-quiz mathjax_ignore" aria-label="Quiz" method="dialog"'
        + f' autocomplete="off">\n{fieldsets}</form>\n'
    )


def _question_html(number: int, question: Question) -> str:
    choices = "".join(_choice_html(number, choice) for choice in question.choices)
    return f"<fieldset><legend>{_text_html(question.text)}</legend>\n{choices}</fieldset>\n"


def _choice_html(number: int, choice: Choice) -> str:
    kind, sign, verdict = ("right", "✓", "Right.") if choice.is_right else ("wrong", "✗", "Not quite.")
    # Without the last attribute, JupyterLab takes the arrow keys to move between cells.
    radio = f'<input type="radio" name="question-{number}" data-lm-suppress-shortcuts>'
    # The hidden attribute keeps the explanation out of sight even in a viewer that strips the style.
    return (
        f'<div class="choice {kind}">'
        f"<label>{radio}<span>{_text_html(choice.text)}</span></label>"
        f'<div role="status"><div class="why" hidden>'
        f'<b><span aria-hidden="true">{sign} </span>{verdict}</b> {_text_html(choice.why)}'
        "</div></div></div>\n"
    )


def _text_html(text: str) -> str:
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(text))
