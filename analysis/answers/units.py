"""The words that may follow a number: units, which leave its value alone, and those that do not."""

from collections.abc import Sequence

_SPELLINGS = {
    "°": "degree deg",
    "%": "percent percentage pct",
    "$": "dollar usd",
    "€": "euro",
    "¢": "cent",
    "rad": "radian",
    "mm": "millimeter millimetre",
    "cm": "centimeter centimetre",
    "m": "meter metre",
    "km": "kilometer kilometre",
    "in": "inch inche",
    "ft": "foot feet",
    "yd": "yard",
    "mi": "mile",
    "mg": "milligram",
    "g": "gram",
    "kg": "kilogram",
    "lb": "pound",
    "oz": "ounce",
    "ml": "milliliter millilitre",
    "l": "liter litre",
    "s": "second sec",
    "min": "minute",
    "h": "hour hr",
    "/": "per",
    "^2": "square sq",
    "^3": "cubic cu",
    "mi / h": "mph",
    "km / h": "kph",
}
_SYMBOLS = {word: symbol for symbol, words in _SPELLINGS.items() for word in words.split()}

# Outside \text, other short runs of letters are products of variables.
SHORT_UNITS = frozenset(
    "cm km mm kg ft lb lbs oz ml hr hrs yd mph kph sq deg rad day per min sec pct".split()
)
ONE_LETTER_UNITS = frozenset("msghlLNJWV")

SCALES = {
    "dozen": 12,
    "hundred": 100,
    "thousand": 10**3,
    "million": 10**6,
    "billion": 10**9,
    "trillion": 10**12,
}

# "5 or more" and "2 thirds" are not 5 and 2.
_QUALIFIERS = frozenset(
    """not no than more less fewer least most over under above below plus minus divided root factorial squared
    cubed choose repeating if when unless except modulo base negative half halve third quarter fourth
    fifth sixth seventh eighth ninth tenth eleventh twelfth sixteenth hundredth thousandth millionth
    lakh crore ten bn mil mln permille remainder binary octal hexadecimal is isn onward exclusive""".split()
)


def is_known_unit(word: str) -> bool:
    return word.lower().removesuffix("s") in _SYMBOLS


def _singular(word: str) -> str:
    """In lower case, but for a symbol whose case may be its prefix: mW is not MW."""
    if len(word) > 2:
        return word.lower().removesuffix("s")
    return word.lower() if word.isupper() or word.lower() in _SPELLINGS else word


def unit_name(words: Sequence[str]) -> str | None:
    """One spelling for a unit, or None if the words would change what the number means."""
    singular = list(map(_singular, words))
    if any(word.lower() in _QUALIFIERS or word in SCALES for word in (*words, *singular)):
        return None
    parts = [_SYMBOLS.get(word, word) for word in singular]
    if len(parts) > 1 and parts[0].startswith("^"):  # "square feet" is "ft^2"
        parts[:2] = parts[1], parts[0]
    return " ".join(parts)
