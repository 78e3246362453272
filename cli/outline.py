"""An outline as a tree in the terminal. Its text is never read as markup or terminal codes."""

import sys
from collections.abc import Iterator

from rich.console import Console, Group
from rich.padding import Padding
from rich.text import Text
from rich.tree import Tree

from refold.analysis.outlines.nodes import Field, Node, Passage, Tone
from refold.cli.output import printable

_TONES: dict[Tone, str] = {"good": "green", "bad": "red", "warn": "yellow", "plain": "none"}
_DIFF = {"+": "green", "-": "red", "@": "dim"}


def print_outline(node: Node, *, replies: bool) -> None:
    console = Console(width=None if sys.stdout.isatty() else 200)
    with console.capture() as drawn:
        console.print(_tree(node, replies))
    print(*(line.rstrip() for line in drawn.get().splitlines()), sep="\n")


def _tree(node: Node, replies: bool) -> Tree:
    tree = Tree(Group(*_label(node, replies)), guide_style="dim")
    tree.children = [_tree(child, replies) for child in node.children]
    return tree


def _label(node: Node, replies: bool) -> Iterator[Text | Padding]:
    parts = (
        (node.title, "bold"),
        (node.badge, _TONES[node.tone]),
        (node.chosen, "bold cyan"),
        (node.detail, ""),
    )
    yield Text("  ").join(Text(printable(text), style) for text, style in parts if text)
    if node.fields:
        yield Text(" ").join(map(_field, node.fields))
    for passage in node.passages:
        if replies or passage.kind != "reply":
            yield Text(f"{passage.title}:", "dim")
            yield Padding(_passage(passage), (0, 0, 0, 2))


def _field(field: Field) -> Text:
    text = printable(f"{field.name}={field.value}")
    return Text(f"[{text}]", "bold") if field.decisive else Text(text, "dim")


def _passage(passage: Passage) -> Text:
    styles = _DIFF if passage.kind == "diff" else {}
    lines = printable(passage.text).split("\n")
    return Text("\n").join(Text(line, styles.get(line[:1], "")) for line in lines)
