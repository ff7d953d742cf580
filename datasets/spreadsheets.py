"""Text in a CSV file that a spreadsheet must not take for a formula. A leading apostrophe prevents that."""

import re

_FORMULA = r"'*[=+\-@\s]"


def as_text(text: str) -> str:
    """The cell to write for this text."""
    return f"'{text}" if re.match(_FORMULA, text) else text


def from_text(cell: str) -> str:
    """The inverse of `as_text`."""
    return cell[1:] if re.match(f"'{_FORMULA}", cell) else cell
