import numpy as np
import torch
from gymnasium.spaces import Discrete

from masktut import MaskedPolicy, masked_argmax, taxi
from masktut.lessons.studies.lookup_policy import LookupPolicy


def test_it_is_the_one_hot_network():
    plain, lookup = (kind(Discrete(500), Discrete(6), lambda _: 0.1) for kind in (MaskedPolicy, LookupPolicy))
    for weights in plain.parameters():
        torch.nn.init.normal_(weights, std=0.3)
    lookup.load_state_dict(plain.state_dict())
    states = np.arange(0, 500, 7)
    masks = taxi.action_mask(states)
    actions = torch.tensor(masked_argmax(np.arange(6), masks))

    def results(policy):
        stored = torch.tensor(states[:, None], dtype=torch.float32)  # as the rollout buffer holds them
        outputs = policy.evaluate_actions(stored, actions, masks)
        gradients = torch.autograd.grad(sum(part.mean() for part in outputs), list(policy.parameters()))
        greedy = policy.predict(states, action_masks=masks, deterministic=True)[0]
        return outputs, gradients, greedy, policy.predict_values(torch.tensor(states))

    torch.testing.assert_close(results(lookup), results(plain))
