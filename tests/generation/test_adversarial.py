import pytest
import torch

from support import tiny_generator
from vqaflow.generation.adversarial import Game
from vqaflow.generation.discriminators import Discriminators
from vqaflow.generation.pairs import Examples
from vqaflow.generation.policy_gradient import action_values, policy_loss
from vqaflow.settings.sections import AdversarialSettings, DiscriminatorSettings
from vqaflow.text.sentences import Sentences
from vqaflow.text.vocabulary import BOS, EOS, SEP
from vqaflow.training.optimiser import Optimiser
from vqaflow.training.runtime import start

IMAGES = torch.tensor([[1.0, 0, 0, 0], [0, 0, 0, 1]])
SMALL = DiscriminatorSettings(16, (1, 2), 8, 0.0, 1e-2, 0, 20)


def ends_with_its_images_word(images, image_of, sentences):
    """Pays 1 if the last place holds token 5 for the first image, or 6 for the second."""
    return (sentences.tokens[:, -1] == 5 + images[image_of, 3]).float()


def every_sentence(max_tokens, prefix=(BOS,)):
    if prefix[-1] == EOS or len(prefix) == max_tokens:
        return [prefix]
    return [s for token in range(8) for s in every_sentence(max_tokens, (*prefix, token))]


def expected_reward(generator, image, prefix=(BOS,)):
    """Exact and differentiable, by listing every sentence that starts with `prefix`."""
    sentences = Sentences.of(every_sentence(generator.max_tokens, prefix), generator.max_tokens)
    images = image.expand(len(sentences), -1)
    actions = generator(images, sentences)
    logs = torch.zeros(len(sentences)).index_add(0, actions.sentence, actions.log_probability)
    return logs.softmax(0) @ ends_with_its_images_word(images, torch.arange(len(images)), sentences)


def test_expected_reward_rises_under_a_fixed_reward(compute):
    runtime, generator = start(compute), tiny_generator(max_tokens=4)
    assert max(expected_reward(generator, image) for image in IMAGES) < 0.2
    optimiser = Optimiser(generator.to(runtime.device), 1e-2, 5.0)
    images = IMAGES.repeat(32, 1).to(runtime.device)
    for _ in range(200):
        with runtime.autocast():
            loss, _ = policy_loss(
                generator, images, ends_with_its_images_word, 3, fixed_shape=runtime.fixed_shapes
            )
        loss.backward()
        optimiser.update()
    assert min(expected_reward(generator.cpu(), image) for image in IMAGES) > 0.9


def test_the_policy_gradient_reaches_every_weight(compute):
    """Autocast caches its casts, and sampling makes the first ones without a gradient."""
    runtime = start(compute)
    generator = tiny_generator(max_tokens=4).to(runtime.device)
    images = IMAGES.repeat(32, 1).to(runtime.device)
    with runtime.autocast():
        loss, _ = policy_loss(
            generator, images, ends_with_its_images_word, 3, fixed_shape=runtime.fixed_shapes
        )
    loss.backward()
    missed = [n for n, p in generator.named_parameters() if p.grad is None or not p.grad.any()]
    assert missed == []


@pytest.mark.parametrize(("baseline", "fixed_shape"), [(False, False), (True, False), (True, True)])
def test_the_policy_gradient_estimates_the_exact_gradient(baseline, fixed_shape):
    generator = tiny_generator(max_tokens=4)
    exact = torch.autograd.grad(expected_reward(generator, IMAGES[0]), generator.parameters())
    images = IMAGES[0].expand(40_000, 4)
    loss, reward = policy_loss(
        generator, images, ends_with_its_images_word, 3, baseline, fixed_shape
    )
    estimate = torch.autograd.grad(-loss, generator.parameters())
    exact, estimate = (torch.cat([part.flatten() for part in g]) for g in (exact, estimate))
    assert (estimate - exact).norm() < 0.1 * exact.norm()
    assert reward.item() == pytest.approx(expected_reward(generator, IMAGES[0]).item(), abs=0.01)


@pytest.mark.parametrize("fixed_shape", [False, True])
def test_an_actions_value_is_the_expected_reward_after_its_prefix(fixed_shape):
    generator, ids = tiny_generator(max_tokens=4), [(BOS, 7, 6, 5), (BOS, 5, EOS)]
    for parameter in generator.parameters():
        parameter.data.mul_(5)  # so that prefixes differ in value
    sentences = Sentences.of(ids, 4).to(IMAGES.device, fixed_shape)
    actions = generator(IMAGES, sentences)
    values = action_values(generator, IMAGES, sentences, actions, ends_with_its_images_word, 8000)
    expected = [
        expected_reward(generator, IMAGES[row], ids[row][: position + 1]).item()
        for row, position in zip(actions.sentence, actions.position, strict=True)
    ]
    assert values.tolist() == pytest.approx(expected, abs=0.02)


def test_the_reward_is_the_product_of_both_discriminators():
    discriminators = Discriminators(8, 4, SMALL).eval()
    for part, odds in ((discriminators.text, [3.0, 1]), (discriminators.pair, [2.0, 1, 5])):
        part.classifier[-1].weight.data.zero_()
        part.classifier[-1].bias.data = torch.tensor(odds).log()
    reward = discriminators.reward(IMAGES, torch.tensor([0]), Sentences.of([[BOS, EOS]], 6))
    assert reward.item() == pytest.approx(3 / 4 * 2 / 8)


@pytest.fixture
def game(compute):
    real = Sentences.of([[BOS, 7, SEP, 5, EOS], [BOS, 7, SEP, 6, EOS]], 6)
    settings = AdversarialSettings(batch_size=16, learning_rate=1e-2, discriminators=SMALL)
    runtime = start(compute)
    labelled = Examples(real, torch.arange(2), IMAGES).to(runtime.device)
    return Game(tiny_generator().to(runtime.device), labelled, labelled.images, settings, runtime)


def test_trained_discriminators_reward_only_a_real_pair_on_its_own_image(game):
    for _ in range(8):
        metrics = game.train_discriminators()
    assert min(metrics["text_accuracy"], metrics["pair_accuracy"]) > 0.95
    sentences = game.labelled.sentences.to(IMAGES.device) + Sentences.of([[BOS, 5, 5, EOS]], 6)
    rewards = game.discriminators.cpu().eval().reward(IMAGES, torch.zeros(3, dtype=int), sentences)
    paired, unpaired, generated = rewards.tolist()
    assert paired > 0.9 > 0.1 > max(unpaired, generated)


def test_a_game_for_novelty_charges_for_a_copied_question_whatever_its_answer(game):
    pairs = [[BOS, 7, SEP, 5, EOS], [BOS, 7, SEP, 7, EOS], [BOS, 7, 7, SEP, 5, EOS]]
    sentences = Sentences.of(pairs, 6).to(game.runtime.device)
    arguments = game.labelled.images, torch.zeros(3, dtype=int), sentences
    plain = game.reward(*arguments)
    game.novel = True
    assert (game.reward(*arguments) / plain).tolist() == [-1, -1, 1]


def test_an_iteration_is_twenty_discriminator_steps_and_one_generator_step(game):
    game.iteration()
    assert game.discriminator_optimiser.scheduler.last_epoch == 20
    assert game.generator_optimiser.scheduler.last_epoch == 1


def test_a_collapse_shows_in_the_diversity(game):
    assert game.diversity()["distinct_questions"] > 0.3
    game.generator.output.bias.data[7] = 50
    assert game.diversity() == {
        "distinct_questions": 1 / 512,
        "novel_questions": 1,
        "well_formed": 0,
    }
