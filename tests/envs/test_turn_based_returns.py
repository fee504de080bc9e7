"""Over a whole game, each seat's return is what the game itself pays that seat."""

import numpy as np
import pettingzoo
import pytest
from gymnasium import spaces
from hypothesis import given, settings
from hypothesis import strategies as st
from pettingzoo.utils.wrappers import MultiEpisodeEnv
from shimmy.openspiel_compatibility import OpenSpielCompatibilityV0

from masktut import TurnBasedEnv
from tests.envs.test_turn_based_games import make, play

SEATS = ["a", "b", "c"]


class Payer(pettingzoo.AECEnv):
    """Follows a script. Each step, a dead one too, pays every seat that is left, and may put some out.

    A row of the script is the pay of each seat, the seats that it puts out, and who is next. Those who are
    out leave when their turn comes, so they can be paid in between. The game keeps its own account.
    """

    possible_agents = SEATS

    def __init__(self, script, truncate=False):
        self.script, self.truncate, self.account = script, truncate, dict.fromkeys(SEATS, 0)

    def observation_space(self, agent):
        return spaces.Discrete(1)

    def action_space(self, agent):
        return spaces.Discrete(2)

    def observe(self, agent):
        return 0

    def reset(self, seed=None, options=None):
        self.agents, self.rows, self.agent_selection = list(SEATS), list(self.script), "a"
        self.rewards, self._cumulative_rewards = dict.fromkeys(SEATS, 0), dict.fromkeys(SEATS, 0)
        self.terminations, self.truncations = dict.fromkeys(SEATS, False), dict.fromkeys(SEATS, False)
        self.infos = {seat: {"action_mask": [1, 1]} for seat in SEATS}

    def step(self, action):
        mover = self.agent_selection
        assert (action is None) == (self.terminations[mover] or self.truncations[mover])
        self._cumulative_rewards[mover] = 0
        if action is None:
            self.agents.remove(mover)
        pay, out, following = self.rows.pop(0) if self.rows else ((0, 0, 0), SEATS, 0)
        self.rewards = {seat: pay[SEATS.index(seat)] for seat in self.agents}
        for seat in self.agents:
            self.account[seat] += self.rewards[seat]
            (self.truncations if self.truncate else self.terminations)[seat] |= seat in out
        self._accumulate_rewards()
        if self.agents:
            self.agent_selection = self.agents[following % len(self.agents)]


def return_of(game, seat, seed=0, opponent=None):
    _, *steps = play(TurnBasedEnv(game, opponent, seat=seat), np.random.default_rng(seed), seed)
    return sum(step[1] for step in steps)


ROWS = st.tuples(
    st.tuples(*[st.integers(-9, 9)] * 3),
    st.sampled_from(["", "", "", "a", "b", "c", "bc"]),
    st.integers(0, 2),
)


@settings(max_examples=300)
@given(st.lists(ROWS, max_size=12), st.booleans(), st.sampled_from(SEATS), st.integers(1, 3))
def test_any_game_pays_a_seat_what_its_own_account_says(script, truncate, seat, games):
    game = Payer(script, truncate)
    assert return_of(MultiEpisodeEnv(game, games) if games > 1 else game, seat) == game.account[seat]


@pytest.mark.parametrize(
    ("script", "paid"),
    [
        ([((0, 0, 0), "a", 1), ((5, 0, 0), "", 0)], 5),
        ([((3, 0, 0), "ab", 1), ((1, 0, 0), "", 0)], 4),
    ],
    ids=["paid after it is out", "paid as another leaves"],
)
def test_pay_that_comes_late(script, paid):
    assert return_of(Payer(script), "a") == paid


def test_five_games_of_tic_tac_toe_in_one_episode():
    def first_free(observation, rng=None):
        return observation["action_mask"].argmax()

    env = TurnBasedEnv(MultiEpisodeEnv(make("tictactoe-v3"), 5), first_free, seat="player_1")
    observation, total, over = env.reset(seed=0)[0], 0, False
    while not over:
        observation, reward, over, *_ = env.step(first_free(observation))
        total += reward
    assert total == 5


class Whole(OpenSpielCompatibilityV0):
    game_length = property(lambda self: 0, lambda self, count: None)


@pytest.mark.parametrize(
    ("name", "config"),
    [
        ("coop_box_pushing", {"horizon": 5}),
        ("goofspiel", {"num_cards": 4}),
        ("laser_tag", {"horizon": 60}),
        ("markov_soccer", {"horizon": 30}),
        ("matrix_rps", None),
        ("cliff_walking", None),
        ("kuhn_poker", {"players": 3}),
    ],
)
@settings(max_examples=10, deadline=None)
@given(seed=st.integers(0, 2**20))
def test_an_open_spiel_game_pays_open_spiels_own_return(name, config, seed):
    game = Whole(game_name=name, config=config)
    for i, seat in enumerate(game.possible_agents):
        assert return_of(game, seat, seed) == pytest.approx(game.game_state.returns()[i])
