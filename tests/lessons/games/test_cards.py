import pytest
from pettingzoo import test as conformance

from masktut.lessons.games.cards import Cards


@pytest.mark.filterwarnings("ignore::UserWarning")  # advice on style
@pytest.mark.parametrize("on", [False, True])
def test_it_keeps_to_pettingzoos_api(on):
    conformance.api_test(Cards(again=on, fold=on, pay_at_once=on), num_cycles=50)


@pytest.mark.parametrize(
    ("rules", "cards", "rewards"),
    [
        ({}, [0, 1, 2, 3, 4, 5], [(0, 0)] * 5 + [(6, 9)]),
        ({"again": True}, [1, 2, 3, 4, 5, 0], [(0, 0)] * 5 + [(7, 8)]),
        ({"fold": True}, [5, 0], [(0, 0), (6, 0)]),
        ({"fold": True, "pay_at_once": True}, [5, 3, 0], [(5, 0), (0, 3), (0, 1)]),
    ],
)
def test_the_rules(rules, cards, rewards):
    game = Cards(**rules)
    game.reset()
    for card, expected in zip(cards, rewards, strict=True):
        game.step(card)
        assert tuple(game.rewards.values()) == expected
    assert all(game.terminations.values())
    assert list(game.scores.values()) == [sum(each) for each in zip(*rewards, strict=True)]
