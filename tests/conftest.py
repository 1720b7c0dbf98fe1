import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["DOCCTX_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def real_data():
    """Maps the name of a public data set to its folder under $DOCCTX_DATA, or skips the test."""

    def find(name):
        folder = Path(os.environ.get("DOCCTX_DATA", "data")) / name
        if not folder.is_dir():
            pytest.skip(f"the {name} data set is absent; set DOCCTX_DATA to a folder that holds it")
        return folder

    return find
