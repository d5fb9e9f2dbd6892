"""Options that several subcommands share, and the types of their values."""

import argparse
import codecs
import json
import math
from collections.abc import Callable
from typing import Any

from bitfold.cli._methods import METHODS

Parser = argparse.ArgumentParser


def at_least(minimum: int) -> Callable[[str], int]:
    """Return the type of a whole number with a lower limit."""

    def parse(text: str) -> int:
        if not text.isdecimal() or int(text) < minimum:
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from {minimum} up")
        return int(text)

    return parse


def between(minimum: float, maximum: float) -> Callable[[str], float]:
    """Return the type of a number with limits."""

    def parse(text: str) -> float:
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not (math.isfinite(value) and minimum <= value <= maximum):
            limits = f"from {minimum} " + (f"to {maximum}" if math.isfinite(maximum) else "up")
            raise argparse.ArgumentTypeError(f"{text!r} is not a number {limits}")
        return value

    return parse


def method(text: str) -> str:
    """Parse a method's short name, or its class's name."""
    name = text.lower().removesuffix("hash")
    if name not in METHODS:
        raise argparse.ArgumentTypeError(f"{text!r} is not one of {', '.join(METHODS)}")
    return name


def _parameter(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    try:
        return name, json.loads("null" if value == "None" else value.lower())
    except ValueError:
        return name, value


def _delimiter(text: str) -> str:
    mark = {"tab": "\t", "\\t": "\t", "space": " "}.get(text, text)
    if len(mark) != 1 or not mark.isascii() or mark in '"\r\n':
        raise argparse.ArgumentTypeError(f"{text!r} is not one character, 'tab' or 'space'")
    return mark


def _input_format(text: str) -> tuple[str, str]:
    path, _, format_ = text.rpartition("=")
    return path, format_


def _encoding(text: str) -> str:
    try:
        "".encode(text)
    except LookupError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a known encoding") from None
    name = codecs.lookup(text).name
    return "utf-8-sig" if name == "utf-8" else name


def add_thresholds(add: Callable[..., object], *short_name: str) -> None:
    """Add the three kinds of threshold to a group that takes only one option."""
    add("--min-similarity", type=between(-1, 1), metavar="S", help="a cosine, or Jaccard's")
    add("--radius", type=between(0, math.inf), metavar="R", help="a Euclidean distance")
    add(*short_name, "--max-distance", type=at_least(0), metavar="BITS", help="between codes")


def add_recall(parser: Parser, default: str) -> None:
    """Add the share of the true hits to find."""
    meaning = f"the share of the true hits to find; 1 is exact (default: {default})"
    parser.add_argument("--recall", type=between(0, 1), metavar="SHARE", help=meaning)


def add_links(parser: Parser, meaning: str) -> None:
    """Add --graph, and how to read it."""
    add = parser.add_argument_group("links").add_argument
    add("--graph", metavar="EDGES", help=meaning)
    add("--skip-unknown", action="store_true", help="skip and count links to unknown ids")
    add("--weight-column", metavar="COLUMN", help="the column of weights, or 'none'")
    add("--graph-header", action=argparse.BooleanOptionalAction, help="EDGES has a header")


def add_codes(parser: Parser) -> None:
    """Add the options for files that hold hashes or codes."""
    add = parser.add_argument_group("hashes and codes").add_argument
    add(
        "--codes",
        nargs="?",
        const=True,
        choices=["hex", "int", "bits", "packed"],
        help="the file holds binary codes; name their form where it is ambiguous",
    )
    add("--metric", choices=["hamming", "jaccard"], help="of an index of codes (default: hamming)")


def add_training(parser: Parser) -> None:
    """Add what a method may learn from, and its parameters."""
    add = parser.add_argument
    add_links(parser, "links: source, target and an optional weight")
    add("--labels", metavar="FILE", help="labels, by id or in the order of the rows")
    add("--train-on", choices=["features", "graph", "labels"], help="what to learn from")
    add(
        "--param",
        type=_parameter,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a parameter of the method, such as n_neighbors=10; may be repeated",
    )


def add_table_options(parser: Parser, ids: str | None = "the ids of the rows, in order") -> None:
    """Add the options of `bitfold.io.TableOptions`, and a file that holds `ids`."""
    add = parser.add_argument_group(
        "reading files", "COLUMN is a name, a position from 1, or 'none'; or an array's name."
    ).add_argument
    if ids:
        add("--ids", metavar="FILE", help=ids)
    add(
        "--input-format",
        type=_input_format,
        action="append",
        default=[],
        metavar="[FILE=]FORMAT",
        help="the ending that a file should have had, such as tsv, word2vec or libsvm",
    )
    add("--features", metavar="COLUMN", help="the one column of vectors or codes")
    add("--id-column", metavar="COLUMN", help="the column of ids")
    add("--label-column", metavar="COLUMN", help="the column of labels")
    add(
        "--ignore",
        metavar="COLUMN",
        action="append",
        default=[],
        help="left out; may be repeated",
    )
    add("--header", action=argparse.BooleanOptionalAction, help="the first row names the columns")
    add("--delimiter", type=_delimiter, metavar="CHAR", help="a character, 'tab' or 'space'")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark, . or ,")
    add("--encoding", type=_encoding, default="utf-8", help="of text files (default: utf-8)")


def add_format(parser: Parser, for_people: bool = False) -> None:
    """Add the choice of output format. Short reports are `for_people`."""
    add = parser.add_argument_group("output").add_argument
    formats = ["csv", "json", "table"] if for_people else ["csv", "json"]
    default = "table on a terminal, else csv" if for_people else "csv"
    add("--format", choices=formats, help=f"default: {default}")
    add("--json", dest="format", action="store_const", const="json", help="--format json")
    if not for_people:
        add("--raw-ids", action="store_true", help="put no ' before ids that look like formulas")


def add_common(parser: Parser) -> None:
    """Add the options of every subcommand."""
    add = parser.add_argument_group("running").add_argument
    add("--threads", type=at_least(1), metavar="N", help="default: every core")
    add("--progress", action="store_true", help="show progress even when not on a terminal")
    add("-q", "--quiet", action="store_true", help="print no progress and no remarks")
