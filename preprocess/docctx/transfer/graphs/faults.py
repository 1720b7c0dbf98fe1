"""Why an item is skipped."""

from docctx.errors import InputError

UNREADABLE = "unreadable"
NO_PARSE = "no parse"
UNPAIRED = "unpaired"
TOO_LARGE = "too large"
ILL_FORMED = "ill-formed"
DISCONNECTED = "disconnected"
UNHEADED = "unheaded"


class Unusable(InputError):
    """One item cannot be used. Commands count it under `reason` and go on."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(reason, detail)
        self.reason, self.detail = reason, detail

    def __str__(self) -> str:
        return f"{self.reason}: {self.detail}"
