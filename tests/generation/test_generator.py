from collections import Counter

import pytest
import torch

from support import tiny_generator
from vqaflow.generation.generator import Generator
from vqaflow.text.sentences import Sentences
from vqaflow.text.vocabulary import BOS, EOS, PAD
from vqaflow.training.runtime import start


def next_token_probabilities(generator, image, prefix):
    """The plain computation: one sentence, one token at a time."""
    state = generator.initial_state(image[None])
    for token in prefix:
        state = generator.lstm(generator.embedding(torch.tensor([token])), state)
    return generator.output(state[0])[0].softmax(0)


def test_the_packed_pass_equals_a_plain_loop():
    generator, images = tiny_generator(), torch.randn(3, 4)
    ids = [[BOS, 5, EOS], [BOS, 6, 7, 5, 5, 6], [BOS, EOS]]
    actions = generator(images, Sentences.of(ids, 6))
    places = zip(actions.sentence.tolist(), actions.position.tolist(), strict=True)
    found = dict(zip(places, actions.log_probability.exp().tolist(), strict=True))
    assert found == pytest.approx(
        {
            (row, t): next_token_probabilities(generator, images[row], tokens[:t])[tokens[t]].item()
            for row, tokens in enumerate(ids)
            for t in range(1, len(tokens))
        },
        abs=1e-6,
    )


def test_batched_greedy_decoding_equals_a_plain_loop():
    generator, images = tiny_generator(max_tokens=8), torch.randn(40, 4)
    for parameter in generator.parameters():
        parameter.data.normal_()
    expected = []
    for image in images:
        tokens = [BOS]
        while tokens[-1] != EOS and len(tokens) < 8:
            tokens.append(next_token_probabilities(generator, image, tokens).argmax().item())
        expected.append(tokens)
    assert len(set(map(len, expected))) > 1
    assert generator.write(images, temperature=0).tolist() == expected


@pytest.mark.parametrize("temperature", [1.0, 0.5])
def test_sampling_follows_the_models_distribution(temperature):
    generator, image = tiny_generator(), torch.randn(4)
    generator.output.bias.data = torch.linspace(0, 2, 8)
    drawn = Counter(generator.write(image.expand(20_000, 4), temperature).tokens[:, 1].tolist())
    weights = next_token_probabilities(generator, image, [BOS]) ** (1 / temperature)
    shares = [drawn[token] / 20_000 for token in range(8)]
    assert shares == pytest.approx((weights / weights.sum()).tolist(), abs=0.012)


def test_fixed_shape_sampling_follows_the_models_distribution_across_blocks(compute):
    runtime, generator, image = start(compute), tiny_generator(300, max_tokens=3), torch.randn(4)
    likely = [EOS, 100, 127, 128, 200, 299]
    generator.output.bias.data[likely] = torch.linspace(5, 6, 6)
    expected = next_token_probabilities(generator, image, [BOS])
    with runtime.autocast():
        images = image.expand(20_000, 4).to(runtime.device)
        sentences = generator.to(runtime.device).write_fixed_shape(images).to(image.device)
    shares = sentences.tokens[:, 1].bincount(minlength=300) / 20_000
    assert shares.tolist() == pytest.approx(expected.tolist(), abs=0.012)
    ended = sentences.tokens[:, 1] == EOS
    assert sentences.lengths.equal(torch.where(ended, 2, 3))
    assert (sentences.tokens[ended, 2] == PAD).all()


def test_finished_sentences_leave_the_batch():
    generator, rows = tiny_generator(), []
    generator.lstm.register_forward_hook(lambda _, inputs, __: rows.append(len(inputs[0])))
    sentences = generator.write(torch.randn(200, 4))
    assert sum(rows) == (sentences.lengths - 1).sum() < 200 * 5
    assert (sentences.tokens[torch.arange(6) >= sentences.lengths[:, None]] == PAD).all()


def test_a_saved_generator_writes_the_same(tmp_path):
    generator, images = tiny_generator(), torch.randn(9, 4)
    generator.save(tmp_path / "model")
    loaded = Generator.load(tmp_path / "model", torch.device("cpu"))
    assert loaded.write(images, 0).tolist() == generator.write(images, 0).tolist()
