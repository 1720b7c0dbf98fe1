"""How much the server accepts."""

from dataclasses import dataclass, field

MEGABYTE = 1_000_000
LARGE_BYTES = 50_000
"""A request with a longer body is large. Large ones get only a share of the queue, which leaves room for short ones."""
UPLOAD_SECONDS = 60
UNPACKED_SIZES = 10
"""A DOCX may unpack to so many times the limit on a body."""
MOST_LINES, MOST_JSON_VALUES = 100_000, 500_000
"""Each takes hundreds of bytes, however little of the body it was."""
GLOSSARY_TERMS = 10_000
EXPLAINED_CHARACTERS = 50_000
DOWNLOAD_SECONDS, DOWNLOAD_MEGABYTES, DOWNLOAD_FILES = 600, 100, 1000


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Each is an option of the command."""

    max_megabytes: int = field(default=10, metadata={"help": "of a request's body"})
    max_characters: int = field(
        default=1_000_000, metadata={"help": "of text in a request, with its context"}
    )
    max_requests: int = field(default=128, metadata={"help": "that are waiting or being translated"})

    @property
    def max_bytes(self) -> int:
        return self.max_megabytes * MEGABYTE

    @property
    def max_large_requests(self) -> int:
        return -(-self.max_requests // 8)
