"""The one exception that users are meant to read."""


class AuricleError(Exception):
    """A failure with a stable `code` for programs and a `message` that names the cause for people."""

    def __init__(self, code: str, message: str, retry_after_s: int | None = None) -> None:
        super().__init__(code, message, retry_after_s)  # So that the error survives pickling.
        self.code = code
        self.message = message
        self.retry_after_s = retry_after_s

    def __str__(self) -> str:
        return self.message
