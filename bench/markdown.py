"""Markdown that also reads well in a terminal."""


def table(headings: list[str], rows: list[list[str]]) -> str:
    rows = [headings, ["---"] * len(headings), *rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows)
