import torch
from hypothesis import given
from hypothesis import strategies as st

from vqaflow.teaching.ridge import Ridge


def regress(inputs, targets, new):
    """Ridge regression in its ordinary, primal form."""
    weights = torch.linalg.solve(inputs.T @ inputs + torch.eye(inputs.shape[1]), inputs.T @ targets)
    return new @ weights


def examples(count, seed):
    torch.manual_seed(seed)
    return torch.randn(count, 4), torch.randn(count, 3)


@given(st.lists(st.integers(0, 5), min_size=2, max_size=20), st.integers(0, 99))
def test_an_example_is_predicted_as_by_a_regression_that_never_saw_its_image(images, seed):
    image_of, (inputs, targets) = torch.tensor(images), examples(len(images), seed)
    ridge = Ridge(lambda rows: inputs[rows] @ inputs[rows].T, targets, image_of)
    found = ridge(inputs @ inputs.T, own=torch.arange(len(images)))
    for row, image in enumerate(images):
        others = image_of != image
        expected = regress(inputs[others], targets[others], inputs[row])
        torch.testing.assert_close(found[row], expected, atol=1e-3, rtol=1e-3)


def test_many_examples_are_fitted_in_blocks_of_whole_images():
    image_of, (inputs, targets) = torch.arange(12) // 2, examples(12, 0)
    ridge = Ridge(lambda rows: inputs[rows] @ inputs[rows].T, targets, image_of, block=6)
    blocks = image_of % 2 == 0, image_of % 2 == 1
    for own, known in ((None, image_of >= 0), (torch.tensor([0]), image_of != 0)):
        each = [regress(inputs[b & known], targets[b & known], inputs[:1]) for b in blocks]
        torch.testing.assert_close(ridge(inputs[:1] @ inputs.T, own), sum(each) / 2)
