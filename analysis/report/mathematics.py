"""LaTeX within a text as MathML, in a form from which the page builds elements without parsing markup."""

import html
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element

MOST_CHARS = 2_000  # of one formula; a longer one stays as it is written

_BODY = rf".{{1,{MOST_CHARS}}}?"
_FORMULA = re.compile(
    r"\\[\\$]|\[asy\].{0,20000}?\[/asy\]"  # an escape or a drawing, in which no formula starts
    rf"|\$\$(?P<dollars>{_BODY})\$\$|\\\[(?P<brackets>{_BODY})\\\]"
    rf"|(?P<environment>\\begin\{{(?P<name>align\*?|equation\*?|gather\*?)\}}{_BODY}\\end\{{(?P=name)\}})"
    rf"|\\\((?P<parentheses>{_BODY})\\\)"
    rf"|\$(?P<inline>(?:\\.|[^$\\]){{1,{MOST_CHARS}}})\$(?!\d)",  # "$5 or $6" has no formula
    re.DOTALL,
)
_MACRO = re.compile(r"\\(def|(re)?new(command|environment))(?![a-zA-Z])")  # may expand without bound
# Nothing that links, styles or runs.
_ATTRIBUTES = frozenset(
    "accent accentunder columnalign display displaystyle fence form largeop linethickness lspace mathvariant "
    "maxsize minsize movablelimits notation rspace scriptlevel separator stretchy width".split()
)


def typeset(text: str) -> tuple[Any, ...]:
    """The text as strings and as elements: (tag, attributes, children). Empty if it has no formula."""
    pieces = tuple(_pieces(text))
    return () if all(isinstance(piece, str) for piece in pieces) else pieces


@lru_cache(4096)
def formula(latex: str, display: bool = False) -> Any:
    """None if it cannot be read."""
    if len(latex) > MOST_CHARS or _MACRO.search(latex):
        return None
    try:
        return _element(convert_to_element(latex, display="block" if display else "inline"))
    except Exception:  # the library's errors have no common class
        return None


def _pieces(text: str) -> Iterator[Any]:
    done = 0
    for found in _FORMULA.finditer(text):
        block = found["dollars"] or found["brackets"] or found["environment"]
        latex = block or found["parentheses"] or found["inline"]
        if latex and (element := formula(latex, bool(block))):
            yield text[done : found.start()]
            yield element
            done = found.end()
    yield text[done:]


def _element(element: Element) -> tuple[str, dict[str, str], list[Any]]:
    """The library writes symbols as character references."""
    attributes = {name: value for name, value in element.attrib.items() if name in _ATTRIBUTES}
    text = [html.unescape(element.text)] if element.text else []
    return element.tag, attributes, [*text, *map(_element, element)]
