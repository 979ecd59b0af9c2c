import pytest


@pytest.fixture(autouse=True)
def _own_caches(tmp_path_factory: pytest.TempPathFactory, monkeypatch: pytest.MonkeyPatch) -> None:
    for variable in ("XDG_CACHE_HOME", "TRITON_CACHE_DIR"):
        monkeypatch.setenv(variable, str(tmp_path_factory.mktemp("cache")))
