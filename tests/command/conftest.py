import pytest


@pytest.fixture(autouse=True)
def private_data_home(tmp_path_factory, monkeypatch):
    """Keeps the tests away from the user's own catalogue."""
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
