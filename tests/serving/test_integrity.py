import hashlib
import json
import shutil

import pyarrow.parquet as pq
import pytest
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from model_directories import FORMAT_1_MODEL, pack_model, write_images
from vqaflow.api import InputError, Model
from vqaflow.serving.folder import verify_model


@pytest.fixture(params=["format 1", "current format"])
def model_directory(request, tmp_path):
    if request.param == "format 1":
        return shutil.copytree(FORMAT_1_MODEL, tmp_path / "model")
    return pack_model(tmp_path / "model")


def truncate_file(file):
    file.write_bytes(file.read_bytes()[:-100])


def zero_tensors(file, start_share=0.0):
    """Keeps the header and the size, as an interrupted copy to a preallocated file does."""
    content = file.read_bytes()
    header_size = 8 + int.from_bytes(content[:8], "little")
    kept_size = header_size + int(start_share * (len(content) - header_size))
    file.write_bytes(content[:kept_size].ljust(len(content), b"\0"))


def zero_last_tensors(file):
    zero_tensors(file, 0.7)


def edit_tensors(file, edit):
    with safe_open(file, "pt") as content:
        metadata = content.metadata()
    tensors = {name: tensor.clone() for name, tensor in load_file(file).items()}
    edit(tensors)
    save_file(tensors, file, metadata)


def insert_nan(file):
    edit_tensors(file, lambda tensors: tensors["embedding.weight"][0].fill_(float("nan")))


def reverse_rows(file):
    table = pq.read_table(file)
    pq.write_table(table.sort_by([("id", "descending")]), file)


def reverse_text_column(file):
    """Leaves the ids in order."""
    table = pq.read_table(file)
    entries = table[1].to_pylist()
    start = table["count"].to_pylist().count(0)  # after the special tokens
    entries[start:] = reversed(entries[start:])
    pq.write_table(table.set_column(1, table.field(1), [entries]), file)


def drop_last_row(file):
    table = pq.read_table(file)
    pq.write_table(table.slice(0, len(table) - 1), file)


def delete_file(file):
    file.unlink()


@pytest.mark.parametrize(
    ("name", "corrupt"),
    [
        *(
            ("model.safetensors", corrupt)
            for corrupt in (truncate_file, zero_tensors, zero_last_tensors, insert_nan, delete_file)
        ),
        *(
            (name, corrupt)
            for name in ("answers.parquet", "vocabulary.parquet")
            for corrupt in (truncate_file, reverse_rows, reverse_text_column, drop_last_row)
        ),
        ("detector/model.safetensors", truncate_file),
        ("looks.safetensors", truncate_file),
        ("questions.parquet", truncate_file),
        ("model.json", truncate_file),
    ],
)
def test_a_corrupt_file_is_named(model_directory, name, corrupt):
    verify_model(model_directory)
    corrupt(model_directory / name)
    with pytest.raises(InputError, match=name):
        Model(model_directory)


def test_the_question_bank_may_be_deleted(model_directory, tmp_path):
    for name in ("questions.parquet", "looks.safetensors"):
        (model_directory / name).unlink()
    verify_model(model_directory)
    with pytest.raises(InputError, match="questions to borrow"):
        Model(model_directory).label(tmp_path)


def test_a_zeroed_question_bank_is_rejected(model_directory, tmp_path):
    zero_tensors(model_directory / "looks.safetensors")
    with pytest.raises(InputError, match=r"looks\.safetensors.* is corrupt"):
        Model(model_directory).label(tmp_path)


def test_every_file_has_its_sha256_in_the_card(tmp_path):
    directory = pack_model(tmp_path / "model", "mcan", has_captioner=True)
    checksums = json.loads((directory / "model.json").read_text())["checksums"]
    files = {file for file in directory.rglob("*.*") if file.name != "model.json"}
    assert {directory / name: checksum for name, checksum in checksums.items()} == {
        file: hashlib.sha256(file.read_bytes()).hexdigest() for file in files
    }


def test_finite_weights_that_output_nan_are_rejected(tmp_path):
    directory = shutil.copytree(FORMAT_1_MODEL, tmp_path / "model")
    edit_tensors(
        directory / "model.safetensors", lambda tensors: [t.fill_(1e38) for t in tensors.values()]
    )
    with pytest.raises(InputError, match="outputs NaN"):
        Model(directory).ask(write_images(tmp_path / "images", 1)[0], "Is it?")


def test_a_missing_tensor_is_an_input_error(tmp_path):
    directory = shutil.copytree(FORMAT_1_MODEL, tmp_path / "model")
    edit_tensors(directory / "model.safetensors", lambda tensors: tensors.pop("embedding.weight"))
    with pytest.raises(InputError, match=r"Cannot read .*model\.safetensors"):
        Model(directory)


def test_a_later_format_is_rejected(tmp_path):
    (tmp_path / "model.json").write_text('{"format": 99}')
    with pytest.raises(InputError, match="later version"):
        Model(tmp_path)
