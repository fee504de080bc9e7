import numpy as np
import pytest
import torch

from masktut.lessons.exercises.marking import Case, Check, flags

invert = Check(Case([0, 1], "Turn it round.", mask=flags("10")), Case([0, 0], "", mask=flags("11")))


@pytest.mark.parametrize("form", [list, tuple, torch.tensor, lambda mask: mask.astype(np.int8)])
def test_a_right_answer_passes_in_any_type(form):
    assert invert(lambda mask: form(~mask))


@pytest.mark.parametrize(
    ("function", "said"),
    [
        (lambda mask: mask, "Given mask = [1, 0]:\nIt returned [1, 0], but should return [0, 1].\nTurn it"),
        (lambda mask: [np.nan, 1], "It returned [nan, 1]"),
        (lambda mask: "no idea", "not a number"),
        (lambda mask: [[0], [0, 1]], "not a number"),
        (lambda mask: None if mask.all() else ~mask, "every branch"),
        (lambda mask: mask[5], "It raised IndexError, at `(lambda mask: mask[5]"),
        (lambda: 0, "It raised TypeError: "),
    ],
)
def test_a_wrong_answer_is_explained(function, said):
    verdict = invert(function)
    assert not verdict
    assert said in str(verdict)


def test_an_answer_that_edits_its_argument_spoils_no_later_try():
    assert "changed in place" in str(invert(lambda mask: np.logical_not(mask, out=mask)))
    assert invert(lambda mask: ~mask)


def test_a_verdict_escapes_what_the_reader_wrote():
    assert "&lt;b&gt;" in invert(lambda mask: "<b>")._repr_html_()
