import pytest

from serving import SAMPLES, serving


@pytest.fixture(scope="session")
def server():
    """Both models translate a few English sentences into German, and only the second takes a glossary."""
    with serving(SAMPLES / "model", SAMPLES / "full-model") as served:
        yield served
