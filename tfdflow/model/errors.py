"""The one error that users are meant to see."""


class UserError(Exception):
    """Bad input or environment: printed as the cause, then the fix, with exit status 2."""

    def __init__(self, cause: str, fix: str = "") -> None:
        super().__init__(cause)
        self.cause = cause
        self.fix = fix

    def __str__(self) -> str:
        return f"{self.cause}\n{self.fix}" if self.fix else self.cause
