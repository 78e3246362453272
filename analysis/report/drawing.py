"""Figures one column of a paper wide: as files, and as SVG that a page can hold and recolour."""

import io
import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from os.path import commonprefix
from typing import Any, Literal
from xml.etree import ElementTree

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from refold.events.base import Record

WIDTH_INCHES = 3.7
LABEL_CHARS = 30

# page.css has a light and a dark colour for each name.
PALETTE = {
    "ink": "#1f2328",
    "muted": "#5f6873",
    "grid": "#e4e7eb",
    "paper": "#ffffff",
    "grey": "#aab3be",
    "blue": "#2a66b8",
    "orange": "#d4701a",
    "green": "#1c8566",
    "purple": "#8856bd",
}
INK, MUTED, GRID, PAPER, GREY, BLUE, ORANGE, GREEN, PURPLE = PALETTE.values()

_NAMES = {colour: name for name, colour in PALETTE.items()}
_STYLE: dict[Any, Any] = {
    "font.size": 8.5,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "text.color": INK,
    "text.parse_math": False,  # a name with $ in it is a name
    "axes.edgecolor": GREY,
    "axes.labelcolor": MUTED,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "grid.color": GRID,
    "grid.linewidth": 0.6,
    "xtick.color": GREY,
    "xtick.labelcolor": MUTED,
    "xtick.major.size": 2.5,
    "xtick.major.width": 0.6,
    "ytick.labelcolor": MUTED,
    "ytick.left": False,
    "ytick.major.pad": 1,
    "lines.linewidth": 1.4,
    "lines.markersize": 4.5,
    "legend.frameon": False,
    "legend.borderpad": 0,
    "legend.columnspacing": 1.2,
    "legend.handletextpad": 0.5,
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
    "savefig.transparent": True,
}
_UNDATED = {"svg": dict.fromkeys(("Date", "Creator", "Format", "Type")), "pdf": {"CreationDate": None}}


class Plot(Record, frozen=True):
    inches: float  # high
    draw: Callable[[Axes], None]


def render(name: str, plot: Plot, form: Literal["svg", "pdf"]) -> bytes:
    out = io.BytesIO()
    with matplotlib.style.context(["default", _STYLE, {"svg.hashsalt": name}]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a browser has other fonts
        figure = Figure((WIDTH_INCHES, plot.inches), layout="constrained")
        plot.draw(figure.add_subplot())
        figure.savefig(out, format=form, metadata=_UNDATED[form])
    return out.getvalue()


def inline_svg(name: str, plot: Plot) -> str:
    """Without styles, which the page's policy forbids, and with each colour's name as a class."""
    root = ElementTree.fromstring(render(name, plot, "svg"))
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
        element[:] = [child for child in element if not child.tag.endswith("}style")]
        _restyle(element)
    root.attrib |= {"xmlns": "http://www.w3.org/2000/svg", "stroke-linejoin": "round"}
    return ElementTree.tostring(root, encoding="unicode")


def _restyle(element: ElementTree.Element) -> None:
    given = {key.rpartition("}")[2]: value for key, value in element.attrib.items()}
    for declaration in filter(None, given.pop("style", "").split(";")):
        key, _, value = declaration.partition(":")
        given[key.strip()] = value.strip()
    if element.tag == "g":
        given.pop("id", None)  # the same in every figure
    if paints := [f"{key}-{_NAMES[given[key]]}" for key in ("fill", "stroke") if given.get(key) in _NAMES]:
        given["class"] = " ".join(paints)
    element.attrib = given


def label(text: str, most: int = LABEL_CHARS) -> str:
    """A user's name for something, as one short line that XML can hold."""
    line = "".join(each if each.isprintable() else " " for each in text)
    return line if len(line) <= most else f"{line[: most // 2 - 1]}…{line[-(most // 2) :]}"


def labels(names: Iterable[str], most: int = LABEL_CHARS) -> dict[str, str]:
    """A label for each name, no two alike: names that would be cut alike keep the part where they differ."""
    alike = defaultdict(list)
    for name in dict.fromkeys(names):
        alike[label(name, most)].append(name)
    found, head = {}, most // 3
    for short, group in alike.items():
        # From the start of the word in which they part, if that is near.
        start = len(re.sub(r"[^\W_][\w.]{0,7}$", "", commonprefix(group)))  # noqa: RUF071 (not paths)
        for name in group:
            rest = (
                name[start:]
                if len(name) - start < most - head
                else name[start : start + most - head - 2] + "…"
            )
            found[name] = label(f"{name[:head]}…{rest}", most) if len(group) > 1 and start > head else short
    uses = Counter(found.values())
    return {
        name: short if uses[short] == 1 else f"{short} #{number}"
        for number, (name, short) in enumerate(found.items(), 1)
    }


def legend(axes: Axes, names: Sequence[str], columns: int = 3) -> None:
    """Of the first lines drawn. They are named here since matplotlib hides a label that starts with _."""
    handles = list(axes.get_lines())[: len(names)]
    axes.figure.legend(handles, names, loc="outside upper center", ncols=columns)


def bars(values: Mapping[str, int], colours: Sequence[str], unit: str) -> Plot:
    """Counts as horizontal bars, each with its number."""

    names = labels(values)

    def draw(axes: Axes) -> None:
        places = range(len(values))
        drawn = axes.barh(places, list(values.values()), 0.62, color=colours)
        axes.bar_label(drawn, [f"{value:,}" for value in values.values()], padding=3)
        axes.set_yticks(places, [names[each] for each in values], color=INK)
        axes.set(xlim=(0, 1.24 * max(*values.values(), 1)), ylim=(len(values) - 0.5, -0.5), xticks=[])
        axes.set_xlabel(unit, loc="left")
        axes.spines[["left", "bottom"]].set_visible(False)
        axes.axvline(0, color=GREY, linewidth=0.6, clip_on=False)

    return Plot(0.3 + 0.22 * len(values), draw)
