"""Exports MiniLM, with a dynamic batch and length, for embed.cpp to load without Python.

    python examples/models/export_minilm.py minilm.loom [--check build/embed]

With --check, it runs that program on a few sentences and compares its embeddings with PyTorch's.
"""

import argparse
import subprocess
import sys
from typing import Any

import torch
from torch.export import Dim
from transformers import AutoModel, AutoTokenizer

import einloom as el
import einloom.torch

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
SENTENCES = ["A loom weaves cloth.", "Compilers fuse loops, so that data stays in registers.", "Hi"]


class Embedder(torch.nn.Module):
    """A vector of length 1 for each text: the direction of the mean over its tokens."""

    def __init__(self, encoder: Any) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        states = self.encoder(input_ids=ids, attention_mask=mask).last_hidden_state
        return torch.nn.functional.normalize((states * mask[..., None]).sum(1))


def export(encoder: Any, path: str) -> None:
    ids = torch.ones(2, 8, dtype=torch.int64)
    sizes = {0: Dim("batch"), 1: Dim("length", max=encoder.config.max_position_embeddings)}
    program = torch.export.export(
        Embedder(encoder).eval(), (ids, ids.clone()), dynamic_shapes=(sizes, sizes)
    )
    el.compile(einloom.torch.lower(program)).save(path)


def difference(encoder: Any, texts: list[list[int]], program: str, path: str) -> float:
    """The largest between PyTorch's embeddings of token ids and those of the C++ program."""
    lines = "".join(" ".join(map(str, ids)) + "\n" for ids in texts)
    printed = subprocess.check_output([program, path], input=lines, text=True)
    actual = torch.tensor([list(map(float, line.split())) for line in printed.splitlines()])
    rows = [torch.tensor([ids]) for ids in texts]
    expected = torch.cat([Embedder(encoder)(ids, torch.ones_like(ids)) for ids in rows])
    return float((actual - expected.detach()).abs().max())


def main() -> None:
    parser = argparse.ArgumentParser(description="Exports MiniLM as a module.")
    parser.add_argument("path", help="the module file to write")
    parser.add_argument("--check", metavar="PROGRAM", help="embed.cpp, once it is built")
    arguments = parser.parse_args()

    encoder = AutoModel.from_pretrained(MODEL)
    export(encoder, arguments.path)
    if arguments.check:
        texts = AutoTokenizer.from_pretrained(MODEL)(SENTENCES)["input_ids"]
        error = difference(encoder, texts, arguments.check, arguments.path)
        print(f"The largest difference from PyTorch is {error:.1e}")
        sys.exit(not error < 1e-5)


if __name__ == "__main__":
    main()
