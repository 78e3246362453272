"""What a problem asks. Every word must fit the grammar, since one that is skipped may be a condition."""

import re
from collections.abc import Callable
from itertools import pairwise

from refold.analysis.answers.structures import parse
from refold.analysis.answers.tokens import tokenize
from refold.analysis.answers.trees import Node, Unreadable, apply, is_whole, number, quotient
from refold.events.base import Record

MAX_CHARACTERS = 1000


class Question(Record, frozen=True):
    givens: tuple[Node, ...]  # equations
    wanted: Node | None  # None: the one unknown of the givens
    base: int | None  # in which the answer is to be written


_PIECE = re.compile(
    r"""\$\$(.+?)\$\$ | (?<!\\)\$(.+?)(?<!\\)\$ | \\\[(.+?)\\\] | \\\((.+?)\\\)
    | \\begin\{(?:align|equation)\*?\}(.+?)\\end\{(?:align|equation)\*?\}
    | (?P<bare>(?:\([^()$]*\)|[^\s$])+?(?=\\[\[(]|\\begin|[\s$]|$)) | (?P<stray>\S)""",
    re.VERBOSE | re.DOTALL,
)
_PUNCTUATION = ".,?:;"
_WORD = re.compile(r"(?!mod$)[A-Za-z]{2,}(?:[-'][a-z]+)?")
# To TeX "2^34" is 2³·4, and its writer may not have known.
_UNCLEAR_TEX = re.compile(r"(?:\^|\\sqrt)\s*\d\d")
_UNCLEAR = re.compile(
    r"""(?<!\\sqrt)(?<!\\)\[[^(\]]*\]                  # "[3.7]" may be a floor
    | \d(?:st|nd|rd|th)\b                           # "2nd" an ordinal
    | ^(?=.*\bx\s*=).*\d\s?x\s?\d                   # "2 x 3" a product with x
    | (?<![\d.])1[A-Z]                              # "1AB" three digits
    | \^1/                                          # and "9^1/2" a root
    | ^(?=.*\d,[1-9]\d\d).*\d\$?(?:,|\sand)\s+\$?\d  # "120,180 and 240" may be three numbers""",
    re.VERBOSE | re.DOTALL,
)
_BLANK = re.compile(r"=\s*\??(?=\$*[\s?]*$)")  # of "2 + 2 = ?"
_CROSS = re.compile(r"(?<=\d) x (?=\d)")
_ARITHMETIC = ("+", "*")
_CALL = re.compile(r"([A-Za-z])\s*(?:\\left)?\(\s*-?(?:\w|[\d.]+)\s*(?:\\right)?[,)]")
_BASES = {word: base for base, word in enumerate("two three four five six seven eight nine ten".split(), 2)}

# In these patterns M is one formula. They match the problem's words in lower case, each followed by a space.
_MACROS = {
    "GIVENS": r"(?:M (?:(?:, )?(?:and )?M )*+)",
    "LIST": r"(?:M (?:(?:, |, and |and )M )*+)",
    "EQUATION": r"(?:the (?:following )?(?:linear )?(?:equation|system|system of equations) )",
    "ASK": r"(?:what is|what's|how much is|find|compute|evaluate|calculate|work out|determine|simplify"
    r"|express|write|convert) ",
    "NAMED": r"(?:(?:the |this )(?:following )?(?:(?:sum|product|quotient|expression|fraction|result) )?)",
    "FORM": r"(?:(?:as|to|in) (?:a |an )?(?:(?:common|improper|simplified|reduced|single) )?"
    r"(?:fraction|mixed number|integer|(?:terminating )?decimal|simplest form|lowest terms) )",
    "BASE": rf"(?:(?:in|to) base (?P<base>M|{'|'.join(_BASES)}) )",
    "M": r"#\d+",
}


def _pattern(source: str) -> re.Pattern[str]:
    for name, expansion in _MACROS.items():
        source = source.replace(name, expansion)
    return re.compile(source)


_END = "(?:[.?] )?"
# Closing words that change nothing of the answer's value. Rounding and percentages are not among them.
_REMARK = _pattern(
    r"(?<![^ ])(?:(?:express|give|write|enter) (?:your|the) (?:answer|result) |expressed )?"
    rf"(?:FORM+|BASE|in your head |without a calculator ){_END}$"
)
_FORMS = [
    _pattern(source + _END)
    for source in (
        r"(?:(?:if|let|(?:suppose|given)(?: that)?) (?P<givens>GIVENS)(?:[,.] )?(?:then )?)?"
        r"ASK(?P<wanted>.+?)",
        r"ASK(?P<wanted>.+?)(?:, )?(?:if |when |where |given |given that |such that |for |at |: |in EQUATION)"
        r"(?P<givens>GIVENS)",
        r"solve EQUATION?(?:for (?P<wanted>M ))?(?:[:,.] |in EQUATION?)?(?P<givens>GIVENS)",
        r"solve EQUATION?(?P<givens>GIVENS)(?:for |\. ASK)(?P<wanted>M )",
        r"(?:if )?(?P<givens>GIVENS)[,.] (?:then )?(?:solve for |ASK)(?P<wanted>.+?)",
        r"for what value of (?P<wanted>M )(?:is|does) (?P<givens>GIVENS)(?:true |hold )?",
        r"(?:ASK|what |which )(?:the )?value of (?P<wanted>M )(?:that )?(?:satisfies|solves) "
        r"EQUATION?(?P<givens>GIVENS)",
        r"what does (?P<wanted>.+?)equal ",
        r"(?P<wanted>M )",
        r"(?P<wanted>how many positive .+?)",
    )
]


def _remainder(dividend: Node, divisor: Node) -> Node:
    return apply("pmod", dividend, divisor)


def _call(name: str) -> Callable[..., Node]:
    return lambda *numbers: Node("call", numbers, name)


def _alone(operand: Node, looser: tuple[str, ...] = ("+",)) -> Node:
    """Of an operation that is spelt out. With a looser one in it, "3 + 1 times 2" is read both ways."""
    if operand.op in looser:
        raise Unreadable
    return operand


def _power(base: Node, exponent: Node) -> Node:
    return apply("^", _alone(base, (*_ARITHMETIC, "neg", "^")), _alone(exponent, _ARITHMETIC))


def _division(top: Node, bottom: Node) -> Node:
    is_fraction = bottom.op == "*" and [part.op for part in bottom.args] == ["number", "inv"]
    return quotient(_alone(top), bottom if is_fraction else _alone(bottom, _ARITHMETIC))


def _percent_of(share: Node, whole: Node) -> Node:
    if (share.op, share.text) != ("unit", "%") or share.args[0].args:
        raise Unreadable
    return apply("*", quotient(share.args[0], number(100)), _alone(whole))


_OPERAND = r"NAMED?(?:: )?M "
_DIVISORS = r"positive (?:integer |whole-number )?(?:divisors|factors) "
_QUANTITIES: list[tuple[re.Pattern[str], Callable[..., Node]]] = [
    (_pattern(source), build)
    for source, build in (
        (rf"(?:the value of )?{_OPERAND}(?:equal to )?", lambda value: value),
        (rf"the remainder (?:when|of) {_OPERAND}(?:is )?divided by M ", _remainder),
        (rf"{_OPERAND}modulo M ", _remainder),
        (rf"the modulo M remainder of {_OPERAND}", lambda divisor, dividend: _remainder(dividend, divisor)),
        (
            rf"the (?:units|ones|last) digit of {_OPERAND}",
            lambda value: _remainder(apply("abs", value), number(10)),
        ),
        (r"the (?:(?:greatest|highest) common (?:divisor|factor)|gcd|gcf|hcf) of LIST", _call("gcd")),
        (r"the (?:(?:least|lowest) common multiple|lcm) of LIST", _call("lcm")),
        (r"the sum of M (?:, M )*+(?:, )?and M ", lambda *terms: apply("+", *terms)),
        (r"the product of M (?:, M )*+(?:, )?and M ", lambda *factors: apply("*", *factors)),
        (r"M plus M ", lambda a, b: apply("+", a, b)),
        (r"M minus M ", lambda a, b: apply("+", a, apply("neg", _alone(b)))),
        (r"M (?:times|multiplied by) M ", lambda a, b: apply("*", _alone(a), _alone(b))),
        (r"M divided by M ", _division),
        (r"M (?:raised )?to the power (?:of )?M ", _power),
        (r"M squared ", lambda base: _power(base, number(2))),
        (r"M cubed ", lambda base: _power(base, number(3))),
        (r"the square root of M ", lambda a: apply("root", _alone(a, _ARITHMETIC), number(2))),
        (r"M choose M ", lambda a, b: apply("binom", _alone(a, _ARITHMETIC), _alone(b, _ARITHMETIC))),
        (r"M of M ", _percent_of),
        (rf"(?:the number of {_DIVISORS}of M |how many {_DIVISORS}does M have )", _call("divisor count")),
        (rf"the sum of (?:all )?(?:the )?{_DIVISORS}of M ", _call("divisor sum")),
    )
]


def read_question(problem: str) -> Question:
    """Raises Unreadable."""
    if len(problem) > MAX_CHARACTERS or _UNCLEAR.search(problem):
        raise Unreadable
    words, sources = _split(_CROSS.sub(" * ", _BLANK.sub("", problem)))
    # P(3) is a call. It would be a wrong translation to read it as a product.
    functions = {"f", "g", "h", *_CALL.findall(problem)}

    def formulas(phrase: str | None) -> list[Node]:
        return [
            parse(tokenize(sources[int(index)]), functions) for index in re.findall(r"#(\d+)", phrase or "")
        ]

    base = None
    while remark := _REMARK.search(words):
        words = words[: remark.start()]
        base = base or _base(remark["base"], formulas(remark["base"]))
    for found in filter(None, (form.fullmatch(words) for form in _FORMS)):
        wanted, givens = found["wanted"], tuple(formulas(found.groupdict().get("givens")))
        if wanted is None:
            return Question(givens, None, base)
        for pattern, build in _QUANTITIES:
            if pattern.fullmatch(wanted):
                return Question(givens, build(*formulas(wanted)), base)
    raise Unreadable


def _base(word: str | None, written: list[Node]) -> int | None:
    if not written:
        return _BASES.get(word or "")
    if not is_whole(written[0]) or int(written[0].text) not in _BASES.values():
        raise Unreadable
    return int(written[0].text)


def _split(problem: str) -> tuple[str, list[str]]:
    """The problem's words with `#n` in the place of each formula, and the formulas."""
    words: list[str] = []
    sources: list[str] = []
    in_bare_formula = False
    for found, following in pairwise([*_PIECE.finditer(problem), None]):
        assert found
        whole, bare = found[found.lastindex or 0], found["bare"] is not None
        body = whole.rstrip(_PUNCTUATION + "~ \n")
        is_article = body == "a" and following is not None and _WORD.match(following[0])
        if found["stray"] or whole.rstrip().endswith("..") or (not bare and _UNCLEAR_TEX.search(whole)):
            raise Unreadable
        if bare and (_WORD.fullmatch(body) or is_article):
            words.append(body.lower())
        elif bare and body and in_bare_formula:
            sources[-1] += f" {body}"
        elif body:
            for line in body.replace("&", "").split("\\\\"):
                words.append(f"#{len(sources)}")
                sources.append(line.rstrip(_PUNCTUATION + " \n"))
        words += [mark for mark in whole[len(body) :] if mark in _PUNCTUATION]
        in_bare_formula = bare and words[-1:] == [f"#{len(sources) - 1}"]
    return "".join(f"{word} " for word in words), sources
