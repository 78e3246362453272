"""Mathematics in LaTeX, Unicode or plain text, as one stream of tokens. Typography is dropped here."""

import re
import unicodedata
from collections.abc import Iterator
from typing import Literal, NamedTuple

from refold.analysis.answers.units import ONE_LETTER_UNITS, SHORT_UNITS, is_known_unit


class Token(NamedTuple):
    kind: Literal["number", "letter", "word", "function", "sign"]
    text: str


FUNCTIONS = frozenset(
    "sin cos tan cot sec csc arcsin arccos arctan sinh cosh tanh ln log exp gcd lcm max min".split()
)
_GREEK = frozenset("alpha beta gamma delta epsilon theta lambda mu rho sigma tau phi psi omega pi".split())
_SPELLINGS = {
    "frac": "dfrac tfrac cfrac",
    "binom": "dbinom tbinom",
    "*": "cdot times ast × · ⋅",
    "/": "⁄",
    "÷": "div",
    "-": "− –",
    "≤": "le leq leqslant <=",
    "≥": "ge geq geqslant >=",
    "≠": "ne neq",
    "<": "lt",
    ">": "gt",
    "^": "**",
    "±": "pm",
    "∪": "cup",
    "∈": "in",
    "∞": "infty",
    "∅": "emptyset varnothing",
    "≈": "approx",
    "≡": "equiv",
    "|": "lvert rvert vert mid",
    "⟨": "langle",
    "⟩": "rangle",
    "⌊": "lfloor",
    "⌋": "rfloor",
    "⌈": "lceil",
    "⌉": "rceil",
    "\\{": "lbrace",
    "\\}": "rbrace",
    "…": "dots ldots cdots dotsb ...",
    "sqrt": "√",
    "mod": "bmod",
    "°": "degree º",
    "%": "\\%",
    "$": "\\$",
}
_SIGNS = {spelling: sign for sign, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_PLAIN = {"sqrt": "sqrt", "inf": "∞", "infinity": "∞", "or": "or", "and": "and", "mod": "mod"}
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")

_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (
            r"^(?!.*(?:matrix|array)).*\\\\[a-zA-Z]{2}.*",
            lambda found: found[0].replace("\\\\", "\\"),
        ),  # escaped twice
        (r"(?<![\d)}!])!=|(?<=\s)!=", "≠"),  # but 5!=120
        (r"\\(q?quad)(?=[a-z])", " "),
        (r"\\(?:overline|overrightarrow)\s*\{([A-Z]{2})\}", r"\1"),
        (r"\b([A-Z]{2})/([A-Z]{2})(?=\s*=)", r"\\frac{\1}{\2}"),
        (r"(?:m\s*)?(?:\\angle|∠)\s*(?=[A-Z]{1,3}\s*=)", ""),
        (r"(?<=\d)(?:,\\!\s*|\{,\}|\\,|[\xa0\u2009\u202f])(?=\d{3}(?!\d))", ""),
        (r"(?<=\d)\{,\}(?=\d)", "."),
        (r"^\s*-?[1-9]\d{0,2}(?: \d{3})+\s*$", lambda found: found[0].replace(" ", "")),
        (r"\((\d+)\)(?=_)", r"\1"),
        (r"(\d*\.\d*)\\dot\s*\{?(\d)\}?(?![\d}]|\\dot)", r"\1\\overline{\2}"),
        (r"\\var(?=phi|epsilon|theta)", r"\\"),
        (r"(\\(?:mathbf|boldsymbol)\s*\{?[a-zA-Z]\}?\s*)\\times", r"\1\\cross "),  # which does not commute
        (r"\^\s*(?:\\circ|\{\s*\\circ\s*\})", "°"),
        (r"(?<=\d)(?:\^\{?(?:\\[a-z]+\{)?|\\text\{)(?:st|nd|rd|th)\b\}{0,2}", ""),
        (r"(?:(?<=1)st|(?<=2)nd|(?<=3)rd|(?<=\d)th)\b", ""),
        (r"(?<=\d)\s*x\s*(?=10\^)", "*"),
        (r"(?i)\b([ap])\.m\b\.?", r"\1m"),
        (r"(?i)(?<=:\d\d) ?([ap]m)\b", r"\\text{\1}"),
        (r"\(mod (\d+)\)", r"\\pmod{\1}"),
        # "2e-1" may be 2e − 1, so a signed exponent needs a mantissa that no one would multiply e by.
        (r"(?<![\d.])(\d+(?=[eE]\d)|\d+\.\d+|1)[eE]([-+]?\d+)", r"\1*10^{\2}"),
        (r"\\(?:mathbb|Bbb)\s*(?:\{R\}|R)|ℝ|\b[Aa]ll real numbers\b", "(-∞,∞)"),
        (r"\\(begin|end)\{(?:[pb]|small)?matrix\}", r"\\\1 "),
        (r"\\(begin|end)\{array\}(?:\{[lcr]+\})?", r"\\\1 "),
        (r"[¼-¾⅐-⅞]", r" \g<0>"),
        (r"[₀-₉]+", r"_{\g<0>}"),
        (r"[¼-¾⅐-⅞₀-₉！-～]", lambda found: unicodedata.normalize("NFKC", found[0])),
        (r"[⁰¹²³⁴-⁹⁻]+", lambda found: "^{" + found[0].translate(_SUPERSCRIPTS) + "}"),
    )
]
_TOKEN = re.compile(
    r"""(?P<space>\s+|[$~]|\\[ ,;:!()\[\]]|\\(?=[-\d])
        |\\(?:left|right|[bB]igg?[lr]?|displaystyle|q?quad|boxed|fbox|underline
            |math(?:bf|it)|boldsymbol)(?![a-zA-Z]))
    |\\(?:text(?:bf|it|rm|normal)?|mbox|mathrm|operatorname)\s*\{(?P<text>[^{}]*)\}
    |(?P<digits>\d[\dA-F]*[A-F][\dA-F]*_\{?1[1-6]\}?)
    |(?P<grouped>(?<![\d.])(?<!\d,)[1-9]\d{0,2}(?:,\d{3})+(?!,?\d)(?:\.\d+)?)
    |(?P<number>\d*\.\d*\\(?:overline|bar)\s*(?:\{\d+\}|\d)|\d*\.\d+|\d+)
    |\\(?P<command>[a-zA-Z]+)
    |(?P<letters>[a-zA-Z]+)
    |(?P<sign><=|>=|\*\*|\.\.\.|\\.|.)""",
    re.VERBOSE | re.ASCII | re.DOTALL,
)


def tokenize(text: str) -> list[Token]:
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return list(_scan(text, prose=False))


def _scan(text: str, *, prose: bool) -> Iterator[Token]:
    brackets = 0
    for found in _TOKEN.finditer(text):
        kind = found.lastgroup
        piece = found[kind or 0]
        if kind == "text":
            yield from _scan(piece, prose=True)
        elif kind == "grouped":  # "12,102" is one number, and "(12,102)" is two
            yield from _scan(piece.replace(",", " , " if brackets else ""), prose=prose)
        elif kind == "digits":  # of a base above ten, which are no product
            yield Token("sign", re.sub("[{}]", "", piece))
        elif kind == "number":
            yield Token("number", re.sub(r"\\[a-z]+\s*\{?(\d+)\}?", r"(\1)", piece))
        elif kind == "command":
            yield from _command(piece)
        elif kind == "letters":
            yield from _letters(piece, prose=prose, glued=text[found.start() - 1 : found.start()].isdigit())
        elif kind == "sign" and not piece.isspace():
            brackets += (piece in ("(", "[", "\\{")) - (piece in (")", "]", "\\}"))
            yield _sign(piece)


def _sign(piece: str) -> Token:
    name = unicodedata.name(piece[0], "").removeprefix("GREEK SMALL LETTER ").lower()
    return Token("letter", name) if name in _GREEK else Token("sign", _SIGNS.get(piece, piece))


def _command(name: str) -> Iterator[Token]:
    if name in FUNCTIONS:
        yield Token("function", name)
    elif name in _GREEK:
        yield Token("letter", name)
    elif _is_fused(name):
        yield from (Token("function", name[:-1]), Token("letter", name[-1]))
    else:
        yield Token("sign", _SIGNS.get(name, name if len(name) > 1 else f"\\{name}"))


def _letters(run: str, *, prose: bool, glued: bool) -> Iterator[Token]:
    if run.lower() in _PLAIN:
        yield Token("sign", _PLAIN[run.lower()])
    elif run in _GREEK or (run in FUNCTIONS and run not in SHORT_UNITS) or _is_fused(run):
        yield from _command(run)
    elif _is_word(run, prose=prose, glued=glued):
        yield Token("word", run)
    else:
        yield from (Token("letter", letter) for letter in run)


def _is_fused(name: str) -> bool:
    """As "cotx" is, from a source that strips spaces."""
    return name[:-1] in FUNCTIONS and name[-1] in "xyz"


def _is_word(run: str, *, prose: bool, glued: bool) -> bool:
    """Or else a product of variables. "18 apples" and "10meters" are quantities, and "4pirh" is not."""
    if prose:
        return len(run) > 1 or run in ONE_LETTER_UNITS
    if len(run) <= 3:
        return run in SHORT_UNITS
    if glued:
        return is_known_unit(run)
    return bool(re.search("[aeiou]", run)) and not re.search("^abc|xy", run)
