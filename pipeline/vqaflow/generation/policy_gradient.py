"""The policy gradient, with state-action values from rollouts (sections 3.1.1 and 3.1.2)."""

from collections.abc import Callable

import torch
from torch import Tensor

from vqaflow.generation.generator import Actions, Generator
from vqaflow.text.sentences import Sentences
from vqaflow.text.vocabulary import PAD

# From images [B, width], each sentence's row in them [N] and the sentences, to rewards [N].
Reward = Callable[[Tensor, Tensor, Sentences], Tensor]


@torch.no_grad()
def action_values(
    generator: Generator,
    images: Tensor,
    sentences: Sentences,
    actions: Actions,
    reward: Reward,
    rollouts: int,
) -> Tensor:
    """Q for each action: the mean reward of rollouts from the prefix that it ends.

    All K x B x S rollouts are one batch, and start from the states that `actions` holds.
    """
    if sentences.fixed_shape:
        count, group_count = len(sentences), sentences.tokens.shape[1] - 1
        groups = sentences.tokens.repeat(group_count, rollouts, 1)
        hidden, cell = (
            p.view(group_count, count, -1).repeat(1, rollouts, 1) for p in actions.state
        )
        finished = generator.complete_groups(groups, (hidden, cell), first_length=2)
        rewards = reward(images, actions.sentence.repeat(rollouts), finished)
        return rewards.view(group_count, rollouts, count).mean(1).flatten()
    rows, lengths = actions.sentence.repeat(rollouts), actions.position.repeat(rollouts) + 1
    beyond = torch.arange(sentences.tokens.shape[1]) >= lengths[:, None]
    prefixes = Sentences(sentences.tokens[rows].masked_fill(beyond.to(images.device), PAD), lengths)
    hidden, cell = (part.repeat(rollouts, 1) for part in actions.state)
    finished = generator.complete(prefixes, (hidden, cell))
    return reward(images, rows, finished).view(rollouts, -1).mean(0)


def policy_loss(
    generator: Generator,
    images: Tensor,
    reward: Reward,
    rollouts: int,
    baseline: bool = False,
    fixed_shape: bool = False,
) -> tuple[Tensor, Tensor]:
    """Minus the sum of Q x log pi over a sampled sentence, and its reward: means over images.

    With a `baseline`, Q is less the batch's mean reward, which lowers the gradient's variance.
    """
    sentences = generator.write_fixed_shape(images) if fixed_shape else generator.write(images)
    actions = generator(images, sentences)
    values = action_values(generator, images, sentences, actions, reward, rollouts)
    ends = actions.position == sentences.lengths[actions.sentence] - 1
    mean_reward = (values * ends.to(values.device)).sum() / len(images)
    advantages = values - mean_reward if baseline else values
    return -(advantages * actions.log_probability).sum() / len(images), mean_reward
