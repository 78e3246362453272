"""The words that may follow a number: units, which leave its value alone, and those that do not."""

from collections.abc import Sequence

_SPELLINGS = {
    "°": "degree deg",
    "%": "percent pct",
    "$": "dollar usd",
    "€": "euro",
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
SHORT_UNITS = frozenset("cm km mm kg ft lb lbs oz ml hr hrs yd mph kph sq deg rad day per min sec".split())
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
    fifth sixth seventh eighth ninth tenth hundredth thousandth lakh crore""".split()
)


def is_known_unit(word: str) -> bool:
    return word.lower().removesuffix("s") in _SYMBOLS


def unit_name(words: Sequence[str]) -> str | None:
    """One spelling for a unit, or None if the words would change what the number means."""
    singular = [word.lower().removesuffix("s") if len(word) > 2 else word.lower() for word in words]
    if any(word.lower() in _QUALIFIERS or word in SCALES for word in (*words, *singular)):
        return None
    parts = [_SYMBOLS.get(word, word) for word in singular]
    if len(parts) > 1 and parts[0].startswith("^"):  # "square feet" is "ft^2"
        parts[:2] = parts[1], parts[0]
    return " ".join(parts)
