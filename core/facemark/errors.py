"""The errors that users are shown."""


class FacemarkError(Exception):
    """A fault in the input, as one sentence that names the file or specimen and the cause."""


class UnfamiliarScanError(FacemarkError):
    """The scan is not of the anatomy that the model knows."""
