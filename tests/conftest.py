import os
from pathlib import Path

import pytest
from hypothesis import settings

from vqaflow.settings.sections import ComputeSettings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real questions and reference outputs, which the repository does not hold."""
    folder = os.environ.get("VQAFLOW_TEST_DATA")
    if not folder:
        pytest.skip("VQAFLOW_TEST_DATA does not name the folder of real test data")
    return Path(folder).resolve()


@pytest.fixture(params=["cpu-float32", "cpu-bfloat16", "cuda-bfloat16"])
def compute(request):
    """Each way in which a model may run."""
    import torch

    device, precision = request.param.split("-")
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("there is no GPU")
    return ComputeSettings(device, precision)
