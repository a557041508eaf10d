"""Builds DICOM files in memory."""

from io import BytesIO

import numpy as np
from pydicom import Dataset, uid


def make_dataset(**attributes):
    dataset = Dataset()
    dataset.update(attributes)
    return dataset


def make_dicom(values, interpretation="MONOCHROME2", bit_count=12, dtype=np.uint16, **attributes):
    dataset = make_dataset(SOPClassUID=uid.SecondaryCaptureImageStorage)
    dataset.set_pixel_data(np.asarray(values, dtype), interpretation, bit_count)
    dataset.update(attributes)
    return dataset


def encode_dicom(dataset):
    dataset.save_as(file := BytesIO(), enforce_file_format=True)
    return file.getvalue()
