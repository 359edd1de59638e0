"""Runs the LangChain and LlamaIndex examples of docs/chunking.md against the real packages.

Needs: pip install langchain-text-splitters llama-index-core
"""

import re
from importlib.metadata import version
from pathlib import Path

from langchain_text_splitters import RecursiveCharacterTextSplitter
from llama_index.core import Settings
from llama_index.core.node_parser import TokenTextSplitter

import tokenloom

DOCS = Path(__file__).resolve().parents[1] / "docs"


def main():
    enc = tokenloom.load("google-bert/bert-base-uncased")
    text = (DOCS / "architecture.md").read_text(encoding="utf-8")
    page = (DOCS / "chunking.md").read_text(encoding="utf-8")
    names = {"enc": enc, "text": text}
    for example in re.findall(r"^```py\n(.*?)^```$", page, re.MULTILINE | re.DOTALL):
        exec(example, names)

    chunks = enc.chunk(text, 256, overlap=32)
    assert len(chunks) > 10
    assert [each.page_content for each in names["documents"]] == [each.text for each in chunks]
    places = [(node.text, node.start_char_idx, node.end_char_idx) for node in names["nodes"]]
    assert places == [(each.text, each.start, each.end) for each in chunks]

    # Their own splitters, with our counts.
    Settings.tokenizer = lambda text: enc.tokenize(text).ids
    for splitter in (
        RecursiveCharacterTextSplitter(chunk_size=64, chunk_overlap=0, length_function=enc.count),
        TokenTextSplitter(chunk_size=64, chunk_overlap=0),
        TokenTextSplitter(chunk_size=64, chunk_overlap=0, tokenizer=Settings.tokenizer),
    ):
        assert 60 <= enc.count(splitter.split_text(text)).max() <= 64
    for package in ("langchain-text-splitters", "llama-index-core"):
        print(f"{package} {version(package)}: the examples run, and give our chunks")


if __name__ == "__main__":
    main()
