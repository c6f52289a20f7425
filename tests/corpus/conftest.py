from itertools import count

import pytest


@pytest.fixture
def write(tmp_path):
    """Saves text (as UTF-8) or bytes to a new file and returns its path."""
    numbers = count(1)

    def write(content):
        path = tmp_path / f"file{next(numbers)}.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
