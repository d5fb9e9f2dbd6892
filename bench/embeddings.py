"""Make the large sets of the search benchmarks, once.

    apt-get install wordnet-base dict-gcide
    pip install onnxruntime "tokenizers>=1" huggingface_hub
    python -m bench.embeddings dictionary

embeds the distinct glosses of WordNet and paragraphs of GCIDE, cut to 200 characters, with the
quantized all-MiniLM-L6-v2 of the Sentence Transformers project. That takes ten minutes or more.

    apt-get install dict-foldoc dict-jargon dict-freedict-eng-deu dict-freedict-deu-eng
    python -m bench.embeddings million

fills the dictionary and the sentences up to 1,001,000 rows with paragraphs of those four, in half
an hour or more.

    conda create -p spacy -c conda-forge --no-deps spacy-model-en_core_web_lg
    python -m bench.embeddings words spacy

copies the word vectors of Explosion's large English model for spaCy.
"""

import argparse
import gzip
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench.datasets import CACHE, made_embeddings, stored_embeddings, unit_length

MODEL = "Xenova/all-MiniLM-L6-v2"
MAX_CHARACTERS = 200
TOKENS_PER_BATCH = 512
MORE_DICTIONARIES = ("foldoc", "jargon", "freedict-eng-deu", "freedict-deu-eng")


def paragraphs(name: str) -> list[str]:
    with gzip.open(f"/usr/share/dictd/{name}.dict.dz", "rt", errors="replace") as file:
        return file.read().split("\n\n")


def distinct_beginnings(texts: list[str]) -> list[str]:
    return sorted({" ".join(text.split())[:MAX_CHARACTERS] for text in texts} - {""})


def dictionary_texts() -> list[str]:
    texts = paragraphs("gcide")
    for path in Path("/usr/share/wordnet").glob("data.*"):
        texts += [line.partition(" | ")[2] for line in path.read_text().splitlines()]
    return distinct_beginnings(texts)


def million() -> NDArray[np.float32]:
    made = np.vstack([made_embeddings("dictionary"), stored_embeddings("sentences_minilm")])
    texts = distinct_beginnings([text for name in MORE_DICTIONARIES for text in paragraphs(name)])
    chosen = np.random.default_rng(0).choice(len(texts), 1_001_000 - len(made), replace=False)
    return np.vstack([made, embed([texts[i] for i in chosen])])


def embed(texts: list[str]) -> NDArray[np.float32]:
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json")).compile()
    session = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model_quantized.onnx"))
    tokens = [tokenizer.encode(text, padding=None).ids for text in texts]
    lengths = np.array([len(ids) for ids in tokens])
    embeddings = np.empty((len(texts), 384), np.float32)
    # Texts of one length go together, so that none needs padding.
    for length in np.unique(lengths):
        alike = np.flatnonzero(lengths == length)
        for rows in np.array_split(alike, len(alike) * length // TOKENS_PER_BATCH + 1):
            ids = np.array([tokens[row] for row in rows])
            inputs = {"input_ids": ids, "attention_mask": 0 * ids + 1, "token_type_ids": 0 * ids}
            embeddings[rows] = session.run(None, inputs)[0].mean(axis=1)
    return embeddings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=["dictionary", "million", "words"])
    parser.add_argument("folder", nargs="?", default=".", help="where spaCy's model is")
    options = parser.parse_args()
    if options.name == "dictionary":
        rows = embed(dictionary_texts())
    elif options.name == "million":
        rows = million()
    else:
        rows = np.load(next(Path(options.folder).glob("**/vocab/vectors")))
    CACHE.mkdir(parents=True, exist_ok=True)
    shuffled = rows[np.random.default_rng(0).permutation(len(rows))]
    np.save(CACHE / f"{options.name}.npy", unit_length(shuffled))


if __name__ == "__main__":
    main()
