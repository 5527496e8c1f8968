"""Continues a text with GPT-2, whose weights are quantised to four bits.

    python examples/models/generate.py "The lighthouse keeper" --weights int4

One step of decoding is written in PyTorch and compiled as a whole. Its caches of keys and values
are arguments, so each call writes one row of them in place and reads only the rows before it.
"""

import argparse
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.export import Dim, ExportedProgram
from transformers import AutoModelForCausalLM, AutoTokenizer

import einloom as el
import einloom.torch

MODEL = "openai-community/gpt2"

Array = NDArray[Any]


class Step(torch.nn.Module):
    """The scores of the token after the one at `position`."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, token: torch.Tensor, position: int, *caches: torch.Tensor) -> Any:
        body, heads = self.model.transformer, self.model.config.n_head
        x = body.wte(token) + body.wpe(torch.full_like(token, position))
        for block, keys, values in zip(body.h, caches[::2], caches[1::2], strict=True):
            q, k, v = block.attn.c_attn(block.ln_1(x)).view(3, 1, heads, 1, -1)
            keys.narrow(2, position, 1).copy_(k)
            values.narrow(2, position, 1).copy_(v)
            filled = (cache.narrow(2, 0, position + 1) for cache in (keys, values))
            attended = torch.nn.functional.scaled_dot_product_attention(q, *filled)  # type: ignore[arg-type]
            x = x + block.attn.c_proj(attended.reshape(x.shape))
            x = x + block.mlp(block.ln_2(x))
        return self.model.lm_head(body.ln_f(x))


def empty_caches(config: Any) -> list[Array]:
    """The keys and the values of each layer, with room for the longest text."""
    shape = 1, config.n_head, config.n_positions, config.n_embd // config.n_head
    return [np.zeros(shape, np.float32) for _ in range(2 * config.n_layer)]


def export_step(model: Any) -> ExportedProgram:
    caches = tuple(map(torch.from_numpy, empty_caches(model.config)))
    return torch.export.export(
        Step(model).eval(),
        (torch.tensor([0]), 2, *caches),
        dynamic_shapes=(None, Dim.DYNAMIC, (None,) * len(caches)),
    )


def greedy(step: Callable[..., Any], caches: list[Array], prompt: Sequence[int]) -> Iterator[int]:
    """The likeliest tokens after the prompt, until the caches are full."""
    tokens = list(prompt)
    for position in range(caches[0].shape[2]):
        scores, *_ = step(np.array([tokens[position]]), position, *caches, out=(None, *caches))
        if position + 1 == len(tokens):
            tokens.append(int(scores.argmax()))
            yield tokens[-1]


def main() -> None:
    parser = argparse.ArgumentParser(description="Continues a text with GPT-2.")
    parser.add_argument("prompt", nargs="?", default="The lighthouse keeper")
    parser.add_argument("--weights", choices=["float32", "int8", "int4"], default="int4")
    parser.add_argument("--tokens", type=int, default=40, help="default: %(default)s")
    arguments = parser.parse_args()

    model, tokenizer = (
        AutoModelForCausalLM.from_pretrained(MODEL),
        AutoTokenizer.from_pretrained(MODEL),
    )
    weights = None if arguments.weights == "float32" else arguments.weights
    step = el.compile(einloom.torch.lower(export_step(model), weights=weights))["main"]

    prompt = tokenizer.encode(arguments.prompt) or [model.config.bos_token_id]
    if len(prompt) > model.config.n_positions:
        parser.error(
            f"the prompt has {len(prompt)} tokens; the limit is {model.config.n_positions}"
        )
    start = time.perf_counter()
    tokens = greedy(step, empty_caches(model.config), prompt)
    text = prompt + [token for _, token in zip(range(arguments.tokens), tokens, strict=False)]
    seconds = time.perf_counter() - start
    print(tokenizer.decode(text))
    print(f"\n{len(text) / seconds:.0f} tokens a second with {arguments.weights} weights")


if __name__ == "__main__":
    main()
