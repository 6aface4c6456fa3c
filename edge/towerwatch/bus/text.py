"""Text that came over the bus."""

_MAX_LENGTH = 160


def printable(text: str) -> str:
    """Short, and free of anything that a terminal or a log would act on."""
    return "".join(character if character.isprintable() else "?" for character in text[:_MAX_LENGTH])
