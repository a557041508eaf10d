"""The fast adversarial training computes what the benchmark's plain version does."""

import torch
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import plain
from support import assert_same_with_gradients, tiny_generator
from vqaflow.generation.discriminators import Discriminators
from vqaflow.generation.policy_gradient import policy_loss
from vqaflow.settings.sections import DiscriminatorSettings
from vqaflow.text.sentences import Sentences
from vqaflow.text.vocabulary import BOS, EOS, PAD

BODY = st.lists(st.sampled_from([PAD, 4, 5, 6, 7]), max_size=5)  # a generator can even write PAD
SENTENCE = BODY.map(lambda words: [BOS, *words, EOS])


def seeded_judges():
    torch.manual_seed(0)
    return Discriminators(8, 4, DiscriminatorSettings(16, (1, 2, 6), 8)).eval()


@given(st.lists(st.tuples(SENTENCE, SENTENCE), min_size=1, max_size=5))
def test_the_discriminators_loss_gradients_and_rewards(pairs):
    judges, size = seeded_judges(), len(pairs)
    real, fake = (Sentences.of(side, 6) for side in zip(*pairs, strict=True))
    images = torch.randn(3 * size, 4)
    assert_same_with_gradients(
        judges(images, real, fake)["discriminator_loss"],
        plain.discriminator_loss(judges, images, real.tokens, fake.tokens),
        judges,
    )
    rewards = judges.reward(images, torch.arange(size), fake)
    torch.testing.assert_close(rewards, plain.reward(judges, images[:size], fake.tokens))


def test_the_convolutions_off_the_cpu_never_wait_for_a_value():
    sentences = Sentences.of([[BOS, 5, EOS]], 6).to(torch.device("meta"))
    assert seeded_judges().text.to("meta")(sentences).shape == (1, 2)


def test_the_policy_gradient(monkeypatch):
    def pays(images, tokens):
        """For the image's own word, late in the sentence."""
        return (tokens[:, 3:] == 5 + images[:, 3:]).sum(1).float()

    monkeypatch.setattr(plain, "reward", lambda _, *arguments: pays(*arguments))
    generator, images = tiny_generator(max_tokens=5), torch.eye(4)[[0, 3]].repeat(20_000, 1)
    for parameter in generator.parameters():
        parameter.data.mul_(4)  # so that the state matters
    losses = (
        policy_loss(generator, images, lambda i, rows, s: pays(i[rows], s.tokens), 3)[0],
        plain.policy_loss(generator, None, images, 3),
    )
    gradients = (torch.autograd.grad(loss, generator.parameters()) for loss in losses)
    fast, slow = (torch.cat([part.flatten() for part in gradient]) for gradient in gradients)
    assert (fast - slow).norm() < 0.1 * slow.norm()
