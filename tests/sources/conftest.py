import json

import pytest
from samples import read_batch


@pytest.fixture
def read_text(tmp_path):
    """Reads a file with some text, or with a value as its JSON."""

    def read(content, name="posts", **options):
        text = content if isinstance(content, str) else json.dumps(content, indent=1)
        (path := tmp_path / name).write_text(text, "utf-8")
        return read_batch(path, **{"lang": "en"} | options)

    return read
