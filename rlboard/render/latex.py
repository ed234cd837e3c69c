"""Tables as LaTeX that needs no package, in which users' text stays text."""

import unicodedata

from rlboard.render.section import Figures, Section, Table

_SPECIAL = {char: f"\\{char}" for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\`{}",
    '"': r"\texttt{\char34}",
    # After the end of a row, these would be read as its options.
    "[": "{[}",
    "*": "{*}",
    "–": "{--}",
    "—": "{---}",
    "‘": "{`}",
    "’": "{'}",
    "“": "{``}",
    "”": "{''}",
    "ß": r"\ss{}",
    "ø": r"\o{}",
    "Ø": r"\O{}",
    "æ": r"\ae{}",
    "ł": r"\l{}",
    "−": "$-$",
    "±": r"$\pm$",
    "×": r"$\times$",
    "·": r"$\cdot$",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    "≈": r"$\approx$",
    "∞": r"$\infty$",
    "→": r"$\rightarrow$",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
}
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "phi chi psi omega"
)
_SPECIAL |= {
    letter: f"$\\{name}$"
    for letter, name in zip("αβγδεζηθικλμνξπρστφχψω", _GREEK.split(), strict=True)
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))


def latex(section: Section) -> str:
    """Each of its tables and sets of figures, to be put inside a document."""
    tables = []
    for block in section.in_words():
        if isinstance(block, Table):
            tables.append(latex_table(block))
        elif isinstance(block, Figures):
            tables.append(latex_table(Table(("Figure", "Value"), block.items)))
    return "\n".join(tables)


def latex_table(table: Table) -> str:
    aligned = "".join("l" if index < table.left else "r" for index in range(len(table.headers)))
    head, *body = (" & ".join(map(escaped, row)) + r" \\" for row in (table.headers, *table.rows))
    lines = (rf"\begin{{tabular}}{{{aligned}}}", r"\hline", head, r"\hline", *body, r"\hline")
    return "\n".join([*lines, r"\end{tabular}", ""])


def escaped(text: str) -> str:
    """Text as LaTeX. A character that pdfLaTeX cannot set is given by its code, as in [U+4E2D]."""
    words = unicodedata.normalize("NFKC", " ".join(text.split()))
    # Two hyphens would become one dash.
    return "".join(map(_character, words.replace("--", "-\0-").replace("--", "-\0-")))


def _character(char: str) -> str:
    if char in _SPECIAL:
        return _SPECIAL[char]
    if unicodedata.category(char) in ("Cc", "Cf"):
        return "{}"
    if char.isascii():
        return char
    parts = unicodedata.normalize("NFD", char)
    letter, accent = parts[0], parts[1:]
    if letter.isascii() and letter.isalpha() and accent in _ACCENTS:
        return f"\\{_ACCENTS[accent]}{{{letter}}}"
    return f"{{[}}U+{ord(char):04X}]"
