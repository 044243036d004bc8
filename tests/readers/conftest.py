import pytest

from hiermc.readers import read_catalogue


@pytest.fixture
def read(tmp_path):
    """Read these bytes, or this text, as the file stars.txt."""

    def read_content(content):
        path = tmp_path / "stars.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_catalogue(path)

    return read_content


@pytest.fixture
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
