import subprocess
import sys

import pytest

from moodwatch import analyses


def test_an_analysis_must_say_how_it_erases():
    with pytest.raises(TypeError, match="forget"):
        analyses.Analysis(jobs="job:jobs")


@pytest.mark.parametrize("field", analyses.Analysis._fields)
def test_every_registered_part_exists(field):
    assert list(analyses._parts(field))


def test_listing_the_commands_loads_no_library():
    script = "import sys, moodwatch.services.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"polars", "numpy", "fastapi", "msgspec"} & set(loaded)
