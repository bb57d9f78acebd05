"""The one exception that users are meant to read."""


class AuricleError(Exception):
    """A failure with a stable `code` for programs and a `message` that names the cause for people."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)  # Both in `args`, so the error survives pickling between processes.
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message
