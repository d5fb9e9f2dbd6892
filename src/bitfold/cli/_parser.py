"""The subcommands' arguments and help. Nothing slow is imported here."""

import argparse
import textwrap
from typing import Any, NoReturn

import bitfold
from bitfold.cli._methods import METHODS
from bitfold.cli._options import (
    add_codes,
    add_common,
    add_format,
    add_links,
    add_recall,
    add_table_options,
    add_thresholds,
    add_training,
    at_least,
    method,
)

_FORMATS = "a .npy, .npz, .csv, .parquet, .jsonl, .vec, .safetensors or other file"
_SHARDS = f"{_FORMATS}; or several shards, or a folder"


class _Parser(argparse.ArgumentParser):
    def __init__(self, *, examples: list[str], **options: Any) -> None:
        super().__init__(
            epilog="examples:\n" + "\n".join(f"  bitfold {example}" for example in examples),
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
            **options,
        )

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"bitfold: error: {message} (see {self.prog} --help)\n")


def make_parser() -> argparse.ArgumentParser:
    """Return the parser of the whole command line."""
    parser = _Parser(
        prog="bitfold",
        description="Learn short binary codes from vectors, and search them.",
        examples=[
            "evaluate digits",
            "build pages.csv --graph links.csv -o pages.index",
            "search pages.index --id home -k 5",
        ],
    )
    parser.add_argument("--version", action="version", version=f"bitfold {bitfold.__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for define in (_evaluate, _build, _add, _remove, _search, _encode, _duplicates, _info):
        add_common(define(commands))
    return parser


def _command(
    commands: Any, name: str, summary: str, details: str, usage: str, *examples: str
) -> argparse.ArgumentParser:
    return commands.add_parser(
        name,
        help=summary,
        usage=f"%(prog)s {usage} [options]",
        description=textwrap.fill(f"{summary[0].upper()}{summary[1:]}. {details}", 79),
        examples=[f"{name} {example}" for example in examples],
    )


def _evaluate(commands: Any) -> argparse.ArgumentParser:
    parser = _command(
        commands,
        "evaluate",
        "compare methods on your data",
        "Some rows are held out as queries. A hit shares the query's label; without labels it "
        "is linked to the query, and without links it is one of its true nearest neighbours. "
        "Links are trained on, and labels only with --train-on labels.",
        "DATA",
        "digits",
        "products.csv --method isomh diffusion itq --bits 16 32 64 --plot quality.png",
        "pages.csv --graph links.csv --labels topics.csv",
        "base.fvecs --queries query.fvecs --truth groundtruth.ivecs --method itq lsh",
    )
    add = parser.add_argument
    many: dict[str, Any] = {"nargs": "+", "action": "extend"}
    add("data", metavar="DATA", help=f"'digits', or {_FORMATS}")
    add("-m", "--method", type=method, metavar="M", help=f"any of {', '.join(METHODS)}", **many)
    add(
        "-b",
        "--bits",
        type=at_least(1),
        metavar="B",
        help="default: 32, or 256 for a blend",
        **many,
    )
    add("-k", type=at_least(1), default=100, help="hits scored for each query (default: 100)")
    add("--seeds", type=at_least(1), default=5, metavar="N", help="splits to run (default: 5)")
    add("--per-seed", action="store_true", help="print each split's row, and not their mean")
    add("--plot", metavar="FILE", help="draw the results in a .png, .svg or .pdf file")
    add("-f", "--force", action="store_true", help="overwrite the plot if it exists")
    add_training(parser)
    add("--relevance", choices=["labels", "links", "neighbors"], help="what counts as a hit")
    add("--metric", choices=["euclidean", "cosine"], help="of true neighbours")
    add("--queries", metavar="FILE", help="use these queries, and hold no rows out")
    add("--truth", metavar="FILE", help="the rows nearest to each of those queries")
    add("--query-links", action="store_true", help="let held-out queries bring their links")
    add("--rerank", choices=["blend"], help="rank as build does with links, and not by codes")
    add("--linked-only", action="store_true", help="leave out the rows that have no link")
    add("--n-queries", type=at_least(1), metavar="N", help="default: a tenth, at most 1000")
    add("--n-base", type=at_least(1), metavar="N", help="train on and search only N rows")
    add_format(parser, for_people=True)
    add_table_options(parser)
    return parser


def _build(commands: Any) -> argparse.ArgumentParser:
    parser = _command(
        commands,
        "build",
        "save an index of vectors, or of hashes",
        "With no options it keeps the vectors, and search gives their true neighbours. With "
        "links or labels it learns what is related. With --method it keeps that method's codes.",
        "VECTORS -o INDEX",
        "embeddings.npy --rerank cosine -o embeddings.index",
        "pages.csv --graph links.csv -o pages.index",
        "hashes.csv --codes hex -o hashes.index",
        "images.npy --method isomh --param n_neighbors=10 -o images.index",
    )
    add = parser.add_argument
    add("vectors", metavar="VECTORS", nargs="+", help=_SHARDS)
    add("-o", "--output", metavar="INDEX", required=True, help="the file to write")
    add("-f", "--force", action="store_true", help="overwrite INDEX if it exists")
    add("-m", "--method", type=method, metavar="M", help=f"one of {', '.join(METHODS)}")
    add("-b", "--bits", type=at_least(1), metavar="B", help="default: 256, or 64 for codes alone")
    add(
        "--rerank",
        choices=["euclidean", "cosine", "dot", "blend", "projection", "none"],
        help="what hits rank by. projection keeps only unrounded codes, and none only codes",
    )
    add_recall(parser, "0.95")
    add(
        "--dtype",
        choices=["float16", "float32", "float64", "int8", "uint8"],
        help="keep the vectors in this type (default: one that rounds nothing)",
    )
    add(
        "--quick-build",
        action="store_true",
        default=None,
        help="build several times sooner. duplicates is as quick, and search slower",
    )
    add("--seed", type=at_least(0), default=0, metavar="N", help="default: 0")
    add_training(parser)
    add_codes(parser)
    add_table_options(parser)
    return parser


def _add(commands: Any) -> argparse.ArgumentParser:
    parser = _command(
        commands,
        "add",
        "add vectors to an index",
        "The codes are not learned again. The file changes all at once, or not at all.",
        "INDEX VECTORS",
        "pages.index new-pages.csv --graph new-links.csv",
        "pages.index edited-pages.csv --replace",
    )
    add = parser.add_argument
    add("index", metavar="INDEX")
    add("vectors", metavar="VECTORS", nargs="+", help=_SHARDS)
    add("--replace", action="store_true", help="replace the items whose ids are already there")
    add_links(parser, "the links of these rows, by id")
    add_codes(parser)
    add_table_options(parser)
    return parser


def _remove(commands: Any) -> argparse.ArgumentParser:
    parser = _command(
        commands,
        "remove",
        "remove items from an index",
        "The file changes all at once, or not at all.",
        "INDEX (ID ... | --ids FILE)",
        "pages.index home about",
        "pages.index --ids deleted.txt --skip-unknown",
    )
    add = parser.add_argument
    add("index", metavar="INDEX")
    add("typed", metavar="ID", nargs="*", help="the ids of the items")
    add("--id", nargs="+", action="extend", help="the same, as search takes them")
    add("--skip-unknown", action="store_true", help="skip and count ids that are not there")
    add_table_options(parser, ids="a file of the ids to remove")
    return parser


def _search(commands: Any) -> argparse.ArgumentParser:
    parser = _command(
        commands,
        "search",
        "find the items nearest to queries, or to stored items",
        "Prints query,rank,id,distance. A threshold takes the place of -k, and gives every hit "
        "that close.",
        "INDEX (QUERIES | --id ID ... | --all)",
        "embeddings.index queries.npy -k 5",
        "pages.index --id home about",
        "pages.index --all > related.csv",
    )
    add = parser.add_argument
    add("index", metavar="INDEX")
    add("queries", metavar="QUERIES", nargs="*", help=_SHARDS)
    add("--id", nargs="+", action="extend", help="search around these stored items")
    add("--all", action="store_true", help="search around every stored item")
    limit = parser.add_mutually_exclusive_group().add_argument
    limit("-k", type=at_least(1), default=10, help="hits for each query (default: 10)")
    add_thresholds(limit)
    add_recall(parser, "the index's")
    add("--candidates", type=at_least(1), metavar="N", help="codes to rerank for each query")
    add("--allow", metavar="FILE", help="find only the items whose ids are in this file")
    add_links(parser, "links from the queries to stored items")
    add_codes(parser)
    add_format(parser)
    add_table_options(parser)
    return parser


def _encode(commands: Any) -> argparse.ArgumentParser:
    parser = _command(
        commands,
        "encode",
        "turn vectors into codes",
        "Prints id,code with the code in hexadecimal, or saves a uint8 array.",
        "INDEX VECTORS",
        "pages.index new-pages.csv",
        "embeddings.index more.npy -o codes.npy",
    )
    add = parser.add_argument
    add("index", metavar="INDEX", help="an index, or a saved hasher")
    add("vectors", metavar="VECTORS", nargs="+", help=_SHARDS)
    add("-o", "--output", metavar="FILE", help="the .npy file to write")
    add("-f", "--force", action="store_true", help="overwrite FILE if it exists")
    add_format(parser)
    add_table_options(parser)
    return parser


def _duplicates(commands: Any) -> argparse.ArgumentParser:
    parser = _command(
        commands,
        "duplicates",
        "find the items that repeat others",
        "Prints left,right,distance for each pair. With --drop, or a file of NEW items, it prints "
        "id,original,distance. The default threshold is a cosine of 0.99, or 3 bits for hashes.",
        "INDEX [NEW ...]",
        "embeddings.index --min-similarity 0.95 --drop > repeats.csv",
        "hashes.index --max-distance 8 --groups",
        "train.index test.npy --min-similarity 0.95",
    )
    add = parser.add_argument
    add("index", metavar="INDEX")
    add("new", metavar="NEW", nargs="*", help="check these items against the stored ones")
    add_thresholds(parser.add_mutually_exclusive_group().add_argument, "-d")
    shown = parser.add_mutually_exclusive_group().add_argument
    shown("--groups", action="store_true", help="print group,id for the chains that pairs form")
    shown("--drop", action="store_true", help="print what to remove; the index stays as it is")
    add_recall(parser, "0.99")
    add_codes(parser)
    add_format(parser)
    add_table_options(parser)
    return parser


def _info(commands: Any) -> argparse.ArgumentParser:
    parser = _command(
        commands,
        "info",
        "describe an index, or a file of vectors",
        "For a table, this shows how its columns are understood.",
        "FILE",
        "pages.index --verify",
        "pages.csv",
    )
    parser.add_argument("file", metavar="FILE")
    parser.add_argument("--verify", action="store_true", help="check every byte of an index")
    add_format(parser, for_people=True)
    add_table_options(parser, ids=None)
    return parser
