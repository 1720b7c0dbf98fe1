"""Failures that a user can mend. Each message is one line: place, cause, cure."""


class DocctxError(Exception):
    """Commands print this as one line, without a traceback."""


class InputError(DocctxError):
    """A file or a line of text cannot be used."""


class OptionError(DocctxError):
    """Options contradict each other, the data or the model."""


class BackendError(DocctxError):
    """A library, model or service that was asked for is missing or has failed."""
