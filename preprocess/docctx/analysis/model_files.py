"""The files of a third party's model: their cache key, and the error when they do not load."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from docctx.errors import BackendError


def digest_of(files: Iterable[Path]) -> str:
    """By content: names and version numbers stay the same when users retrain a model."""
    digest = hashlib.sha256()
    for path in files:
        with path.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()[:16]


@contextmanager
def loading(place: object, cure: str) -> Iterator[None]:
    try:
        yield
    except BackendError:
        raise
    except Exception as error:  # A damaged model or a failed download can surface in any layer.
        cause = f"{type(error).__name__}: {error}".splitlines()[0][:200]
        raise BackendError(f"{place}: cannot be loaded ({cause}); {cure}") from error
