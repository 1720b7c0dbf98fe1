"""The manual's pages, as fenced blocks, links and anchors."""

import re
from dataclasses import dataclass
from pathlib import Path

from commands import ROOT

FENCED = re.compile(r'^```(\w*)(?: title="(.+?)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
PROMPTED = re.compile(r"^\$ ((?:.*[\\|]\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


@dataclass(frozen=True)
class Block:
    language: str
    file: str
    """Where the page tells the reader to save it, if it does."""
    text: str

    def scripts(self) -> list[tuple[str, str | None]]:
        """Its shell commands, each with the output that the page shows."""
        if self.language == "console":
            return PROMPTED.findall(self.text)
        return [(self.text, None)] * (self.language == "sh")


@dataclass(frozen=True)
class Page:
    path: Path

    @property
    def text(self) -> str:
        return self.path.read_text(encoding="utf-8")

    @property
    def prose(self) -> str:
        return FENCED.sub("", self.text)

    def blocks(self) -> list[Block]:
        return [Block(*found) for found in FENCED.findall(self.text)]

    def links(self) -> list[tuple[Path, str]]:
        """Those within the project, as file and anchor."""
        targets = (link.partition("#") for link in re.findall(r"\]\((?!https?:)([^)]+)\)", self.prose))
        return [((self.path.parent / (file or self.path.name)).resolve(), at) for file, _, at in targets]

    def anchors(self) -> set[str]:
        """As GitHub makes them."""
        headings = re.findall(r"^#+ (.+)$", self.prose, re.MULTILINE)
        return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


README = Page(ROOT.resolve() / "README.md")
PAGES = [README, *map(Page, sorted(ROOT.resolve().glob("docs/*.md")))]
