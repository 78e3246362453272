import csv
import io
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from refold.analysis.tables import Table, export
from refold.cli.output import printable, to_json

TEXT = st.text(st.sampled_from("ab =+-@\t\n\r,;\"'|\\*_`<>[]&%$#{}~^"), max_size=12)


@given(TEXT)
def test_no_csv_cell_starts_a_formula_and_numbers_stay_numbers(text):
    written = export([Table("", ["text", "number"], [[text, -1.5]])], "csv")
    _, (cell, number) = csv.reader(io.StringIO(written, newline=""))
    assert not cell.lstrip().startswith(tuple("=+-@"))
    assert text.replace("\r\n", "\n") in (cell, cell[1:])
    assert number == "-1.5"


@given(TEXT)
def test_a_markdown_cell_is_read_back_as_plain_text(text):
    written = export([Table("", ["a", "b"], [[text, "end"]])], "markdown")
    cells = [
        token.children for token in MarkdownIt().enable("table").parse(written) if token.type == "inline"
    ]
    assert {child.type for cell in cells for child in cell} == {"text"}
    read = ["".join(child.content for child in cell) for cell in cells]
    assert read == ["a", "b", " ".join(text.split()), "end"]


@given(TEXT)
def test_a_latex_cell_holds_no_live_symbol(text):
    row = export([Table("", ["a"], [[text]])], "latex").split("\\midrule\n")[1].split(" \\\\\n")[0]
    assert not set(re.sub(r"\\[&%$#_{}]|\\text\w+\{\}|\{[][*]\}", "", row)) & set("\\&%$#_{}~^[")


@pytest.mark.parametrize("code", ["\x1b[2J", "\x9b2J", "\x07", "\x00", "\u202e"])
def test_no_terminal_code_gets_out_and_json_loses_nothing(code):
    table = Table(code, [code], [[code]], code)
    exports = [export([table, table], form) for form in ("csv", "markdown", "latex")]
    assert not any(code in text for text in (*exports, printable(code), to_json(code)))
    assert json.loads(to_json([code])) == [code]


def test_a_negative_answer_is_written_as_it_is_unless_it_could_be_computed():
    table = Table("", ["answer"], [["-2"], ["-0.5"], ["-1/2"], ["-2+A1"]])
    assert export([table], "csv").split() == ["answer", "-2", "-0.5", "'-1/2", "'-2+A1"]


def test_several_csv_tables_are_told_apart_by_their_titles():
    tables = [Table("One", ["a"], [[1]]), Table("Two", ["b", "c"], [[None, 0.123456789]])]
    assert export(tables, "csv") == "One\na\n1\n\nTwo\nb,c\n,0.123456789\n"
