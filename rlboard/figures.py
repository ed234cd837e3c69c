"""Numbers as people read them. What is unknown stays None."""


def formatted(value: float | None, form: str = ",") -> str | None:
    return None if value is None else format(value, form)
