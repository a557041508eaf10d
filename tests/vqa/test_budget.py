import pyarrow as pa
import pytest

from vqaflow.settings.models import GqrcSettings
from vqaflow.vqa.train import within_budget


@pytest.mark.parametrize(
    ("per_image", "epochs"),
    [(0, (20, 10)), (1, (20, 10)), (2, (20, 10)), (5, (10, 5)), (999, (1, 1))],
)
def test_more_pairs_than_people_would_write_get_fewer_epochs(per_image, epochs):
    human = [0, 0, 1, 1]
    tables = (pa.table({"image_id": ids}) for ids in (human, human + [2, 3, 4, 5] * per_image))
    settings = within_budget(GqrcSettings(), *tables)
    assert (settings.training.epochs, settings.fine_tuning.epochs) == epochs
