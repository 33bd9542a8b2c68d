"""Says which line is to blame for text that is not TOML, and what to write there."""

import re
from tomllib import TOMLDecodeError

STRING_OR_COMMENT = r"""\#[^\n]*+
    |"{3}(?:[^"\\]++|\\.|"(?!""))*+"{0,5}|'{3}(?:[^']++|'(?!''))*+'{0,5}
    |"(?:[^"\\\n]++|\\.)*+"?|'[^'\n]*+'?"""
"""For a verbose pattern. One that is never closed runs to the end of its line, or of the text."""
_STATEMENT = re.compile(
    r"""[ \t]*+(?:[\w.\-"'/ ]++=|\[\[?[ ]*+[A-Za-z][\w. -]*+\]\]?\s*+(?:#|$))"""
)
GIVEN_TWICE = "this key is given twice"

_TOKEN = re.compile(r"[\[\]{}]|" + STRING_OR_COMMENT, re.DOTALL | re.VERBOSE)
_CLOSERS = {"[": "]", "{": "}"}

# What to write instead, by the look of a line that is not TOML. The first that fits is given.
_ADVICE = {
    r"[“”„‘’]": 'Use straight quotes, "like these"',
    r"[\u00a0\u2013\u2212]": "Retype its spaces and minus signs: one is a word processor's",
    r"^\[(rule|test)\]": "Use two brackets on each side: [[rule]] or [[test]]",
    r"^\w+\s*:": "Write key = value, not a colon",
    r"(?i)=\s*(yes|no|on|off|(?-i:True|TRUE|False|FALSE))\s*$": "Write true or false",
    r"=\s*[-+]?(\d+[, ']\d|\.\d)[\d.,' ]*$": "Write numbers as 1500 or 0.5, with no comma or space",
    r"=\s*[-+]?[\d._]+\s*(%|°?[^\W\d_]+)$": "Write the number alone, in the key's own unit",
    r"=\s*\(": "Write a list in square brackets: [1, 2, 3]",
    r"=\s*$": 'Give a value. One that starts with # needs quotes, "#like this"',
    r"^```": "Delete this line, which only marks the code on a web page",
    r"^\w+\s*=\s*(?!true|false)[^\W\d][^\"']*$": 'Put text in quotes, "like this"',
}
MAX_KEY_PARTS = 16
_DOTS_AND_WHAT_HIDES_THEM = re.compile(
    r"\.|(?P<end>[\n,=])|" + STRING_OR_COMMENT, re.DOTALL | re.VERBOSE
)


def line_with_a_long_key(text: str) -> int | None:
    """tomllib takes time and memory by the square of the number of parts in a dotted key."""
    dots = 0
    for token in _DOTS_AND_WHAT_HIDES_THEM.finditer(text):
        dots = 0 if token["end"] else dots + (token[0] == ".")
        if dots >= MAX_KEY_PARTS:
            return text.count("\n", 0, token.start()) + 1
    return None


def starts_a_statement(line: str) -> bool:
    """It has a key or a heading, and is not an item of a list that has lost its opening brace."""
    return bool(_STATEMENT.match(line)) and line.count("}") <= line.count("{")


def blame(text: str, error: TOMLDecodeError) -> tuple[int, str]:
    """tomllib names where it gave up, which is after the mistake if something was left open."""
    lines = text.split("\n")
    where = re.search(r" \(at line (\d+), column (\d+)\)$", str(error))
    line = int(where[1]) if where else text.rstrip("\n").count("\n") + 1
    problem = str(error)[: where.start() if where else None]
    if problem == "Cannot overwrite a value":
        advice = "Remove one, or add the heading that is missing."
        return line, f"{GIVEN_TWICE}: {_quoted(lines[line - 1])}\n{advice}"
    code = _quoted(lines[line - 1]).partition("#")[0].rstrip()
    advice = next((f"\n{words}." for look, words in _ADVICE.items() if re.search(look, code)), "")
    start = sum(len(each) + 1 for each in lines[: line - 1])
    gave_up = start + int(where[2]) - 1 if where else len(text)
    opened = _left_open(text, start, gave_up)
    if opened and (opened.start() < start or not advice):
        line = text.count("\n", 0, opened.start()) + 1
        mark = _mark(opened[0])
        problem, advice = f"a {mark} is never closed", f"\nAdd the {_CLOSERS.get(mark, mark)}."
    elif problem == "Unclosed array" and not text[start:gave_up].strip():
        line = max(n for n in range(1, line) if lines[n - 1].partition("#")[0].strip())
        problem, advice = "the list goes on with no comma", "\nEnd this line with one."
    return line, f"{problem}: {_quoted(lines[line - 1])}{advice}"


def _left_open(text: str, line_start: int, gave_up: int) -> re.Match[str] | None:
    """The quote, bracket or brace that accounts for giving up in the line at `line_start`."""
    line = text[line_start:].partition("\n")[0]
    line_end, is_statement = line_start + len(line), starts_a_statement(line)
    brackets: list[re.Match[str]] = []
    for token in _TOKEN.finditer(text):
        if token.start() >= line_end:
            break
        if is_statement and brackets and brackets[-1].start() < line_start <= token.start():
            return brackets[-1]
        mark = _mark(token[0])
        if mark in _CLOSERS:
            brackets.append(token)
        elif mark in _CLOSERS.values():
            if brackets and _CLOSERS[(last := brackets.pop())[0]] != mark:
                # A brace that closes a list from further up is one that was never opened.
                return last if last[0] == "{" or last.start() >= line_start else None
        elif mark != "#" and _runs_on(token, line_start):
            return token
    if not brackets:
        return None
    # A list may go on below, so one that is still open here need not be at fault.
    has_ended = gave_up == len(text) or (is_statement and brackets[-1].start() < line_start)
    return brackets[-1] if has_ended or (brackets[-1][0] == "{" and gave_up >= line_end) else None


def _runs_on(string: re.Match[str], line_start: int) -> bool:
    """It has no end, or has taken for its end the start of another, some keys further on."""
    mark = _mark(string[0])
    if not string[0].removeprefix(mark).endswith(mark):
        return True
    return string.end() > line_start and any(map(starts_a_statement, string[0].split("\n")[1:]))


def _mark(token: str) -> str:
    return token[:3] if token[:3] in ('"""', "'''") else token[0]


def _quoted(line: str) -> str:
    return line.strip()[:80]
