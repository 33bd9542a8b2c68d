"""The pieces of Markdown that the reference is made of."""

import re


def one_line(text):
    return " ".join(text.split())


def first_sentence(text):
    return re.split(r"(?<=\.) (?=[A-Z`])", one_line(text))[0]


def code(names):
    return ", ".join(f"`{name}`" for name in names)


def link(title, page="", text=None):
    anchor = re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-")
    return f"[{text or title}]({page}#{anchor})"


def table(headings, rows):
    """A column that is empty in every row is left out, and so is a table with no rows."""
    if not rows:
        return ""
    used = [index for index in range(len(headings)) if any(row[index] for row in rows)]
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(
        "| " + " | ".join(one_line(line[index]).replace("|", r"\|") for index in used) + " |"
        for line in lines
    )
