import hashlib

import pytest

from vqaflow.fingerprint import fingerprint

FILES = {
    "stage.py": """
from shop import tables
from shop.parts import Model as Network

def run():
    "Runs."
    from shop.late import helper
    return Network(tables.USED), helper()
""",
    "tables.py": "USED = 1\nUNUSED = 2\n",
    "late.py": "import numpy as np\nfrom math import floor\ndef helper(): return 3, floor, np.e\n",
    "parts/__init__.py": "from shop.parts.model import Model\n",
    "parts/model.py": """
LOW, HIGH = 4, 5
class Model:
    def size(self): return HIGH
def unrelated(): return 6
""",
}


def after_replacing(folder, old, new):
    for name, source in FILES.items():
        file = folder / "shop" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(source.replace(old, new))
    return fingerprint("shop.stage", "run", folder / "shop")


@pytest.mark.parametrize(
    ("old", "new", "changes"),
    [
        ("= 1", "= 9", True),
        ("return 3", "return 9", True),
        ("4, 5", "4, 9", True),
        ("return HIGH", "return LOW", True),
        ("from math", "from torch", True),
        ("import numpy", "import cupy", True),
        ("return 3", "return 3.0", True),
        ("= 2", "= 9", False),
        ("return 6", "return 9", False),
        ('"Runs."', '"Walks."  # slowly', False),
    ],
)
def test_only_reachable_code_counts(tmp_path, old, new, changes):
    before = after_replacing(tmp_path / "before", "", "")
    assert (after_replacing(tmp_path / "after", old, new) != before) == changes


def test_the_hash_is_the_same_on_every_python_version(tmp_path):
    """Versions differ in their nodes' empty fields, and in how they print nested quotes."""
    (package := tmp_path / "shop").mkdir()
    (package / "stage.py").write_text("def run():\n    import os\n    return f\"{'a'}\"\n")
    expected = (
        "\nFunctionDef(args=arguments(),body=[Import(names=[alias(name='os')]),"
        "Return(value=JoinedStr(values=[FormattedValue(conversion=-1,value='a')]))],name='run')"
    )
    digest = hashlib.sha256(expected.encode()).hexdigest()
    assert fingerprint("shop.stage", "run", package) == digest[:16]
