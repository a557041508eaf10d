"""The training curves as TensorBoard's event files."""

from itertools import groupby
from operator import itemgetter
from pathlib import Path

from tensorboardX.proto.event_pb2 import Event
from tensorboardX.record_writer import RecordWriter

from vqaflow import tables


def write_events(curves: Path, folder: Path) -> None:
    """A run for each model and seed. SummaryWriter would import all of torch for it."""
    table = tables.read(curves).sort_by([(key, "ascending") for key in ("model", "seed", "step")])
    for (model, seed), points in groupby(tables.each(table), itemgetter("model", "seed")):
        (run := folder / model / f"seed{seed}").mkdir(parents=True)
        writer = RecordWriter(str(run / "events.out.tfevents.vqaflow"))
        writer.write(Event(file_version="brain.Event:2").SerializeToString())
        for point in points:
            event = Event(step=point["step"])
            event.summary.value.add(tag=point["metric"], simple_value=point["value"])
            writer.write(event.SerializeToString())
        writer.close()
