import itertools

import numpy as np
import pytest

from masktut.lessons.envs.harvest import BASE, BEST_RETURN, EPISODE_STEPS, MINE, ORDERS, Harvest


def every_transition(size):
    """A batch that holds each state with each action, and those actions."""
    places = [place for place in np.ndindex(size, size) if place not in (MINE, BASE)]
    rows = list(itertools.product(places, (False, True), np.ndindex(size * size, len(ORDERS))))
    maps = Harvest(size, len(rows))
    maps.worker, maps.carrying, actions = map(np.array, zip(*rows, strict=True))
    return maps, actions


def command(maps, order):
    """Give the only worker an order, and return the reward."""
    return maps.step([[maps.cell(maps.worker[0]), ORDERS.index(order)]])[1][0]


def test_a_round_trip_pays_twice():
    maps = Harvest(4)
    assert [command(maps, order) for order in ("north", "harvest", "south", "deliver")] == [0, 1, 0, 1]
    assert not maps.carrying[0]


@pytest.mark.parametrize(
    ("before", "order"),
    [
        ([], "harvest"),  # not beside the mine
        ([], "deliver"),  # nothing to deliver
        ([], "east"),  # the base is in the way
        (["north"], "west"),  # the mine is in the way
        (["north"], "north"),  # the edge of the map
        (["north", "harvest"], "harvest"),  # already loaded
        (["north", "harvest"], "deliver"),  # not beside the base
    ],
)
def test_the_worker_ignores_an_order_that_it_cannot_carry_out(before, order):
    maps = Harvest(4)
    for earlier in before:
        command(maps, earlier)
    state = maps.worker.tolist(), maps.carrying.tolist()
    assert command(maps, order) == 0
    assert (maps.worker.tolist(), maps.carrying.tolist()) == state


@pytest.mark.parametrize("size", [3, 4, 6])
def test_the_mask_allows_exactly_the_legal_actions(size):
    maps, actions = every_transition(size)
    masks, rows = maps.action_masks(), np.arange(maps.n_envs)
    allowed = masks[rows, actions[:, 0]] & masks[rows, size * size + actions[:, 1]]
    _, _, illegal = maps.step(actions)
    np.testing.assert_array_equal(allowed, ~illegal)
    assert allowed.mean() == pytest.approx(2 / size**2)


def test_only_an_order_to_the_worker_changes_anything():
    maps, actions = every_transition(4)
    worker, carrying = maps.worker.copy(), maps.carrying.copy()
    elsewhere = actions[:, 0] != maps.cell(worker)
    _, rewards, _ = maps.step(actions)
    assert not rewards[elsewhere].any()
    np.testing.assert_array_equal(maps.worker[elsewhere], worker[elsewhere])
    np.testing.assert_array_equal(maps.carrying[elsewhere], carrying[elsewhere])


@pytest.mark.parametrize("size", [3, 4, 8])
def test_best_return_is_the_exact_optimum(size):
    def states(maps):
        return 2 * maps.cell(maps.worker) + maps.carrying

    maps, actions = every_transition(size)
    before = states(maps)
    _, rewards, _ = maps.step(actions)
    values = np.zeros(2 * size * size)
    for _ in range(EPISODE_STEPS):
        np.maximum.at(values, before, rewards + values[states(maps)])
    assert values[states(Harvest(size))[0]] == BEST_RETURN


def test_an_observation_is_the_workers_cell_and_its_load():
    maps = Harvest(4)
    first = maps.reset()
    command(maps, "north")
    loaded, _, _ = maps.step([[1, ORDERS.index("harvest")]])
    assert np.flatnonzero(first).tolist() == [5]
    assert np.flatnonzero(loaded).tolist() == [1, 16]
    np.testing.assert_array_equal(maps.reset(), first)


def test_a_map_that_is_too_small_is_refused():
    with pytest.raises(ValueError, match="at least 3"):
        Harvest(2)
