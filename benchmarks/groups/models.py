"""Whole models with their real weights, which are downloaded by name.

Weights are constants for all: Einloom runs what `lower` gives, and Inductor freezes them. In the
rows "as a backend" they stay inputs, as they are for eager PyTorch.

Exported ONNX files are kept in build/benchmarks, and Inductor keeps a cache of its own.
"""

import multiprocessing
import os
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from copy import deepcopy
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

import einloom as el
from benchmarks import FILES, THREADS, footprint
from benchmarks.measure import EINLOOM
from benchmarks.row import Call, Contest, Goal, Row

EAGER, INDUCTOR, ONNX = "PyTorch", "PyTorch compiled", "ONNX Runtime"

TOLERANCE = 1e-4


@cache
def _torch() -> Any:
    import torch
    import transformers

    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    torch.set_num_threads(THREADS)
    torch.set_grad_enabled(False)
    return torch


def _network(name: str, batch: int) -> Any:
    _torch()
    from benchmarks import networks

    return getattr(networks, name)(batch)


def _in_best_layout(model: Any, arguments: Sequence[Any]) -> Call:
    """PyTorch convolves faster with the channels last. It is given its images that way."""
    if arguments[0].ndim != 4:
        return partial(model, *arguments)
    last = _torch().channels_last
    return partial(deepcopy(model).to(memory_format=last), arguments[0].to(memory_format=last))


def _inductor(model: Any, arguments: Sequence[Any]) -> Call:
    options = {"freezing": True}
    return partial(_torch().compile(model, dynamic=False, options=options), *arguments)


def _onnx_file(name: str, model: Any, arguments: Sequence[Any]) -> Path:
    path = FILES / f"{name}-torch-{_torch().__version__}" / "model.onnx"
    if not path.exists():
        FILES.mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(dir=FILES))
        _torch().onnx.export(model, tuple(arguments), folder / path.name, verbose=False)
        folder.rename(path.parent)
    return path


def _peers(name: str, model: Any, arguments: Sequence[Any]) -> dict[str, Callable[[], Call]]:
    arrays = [x.numpy() for x in arguments]
    return {
        EAGER: partial(_in_best_layout, model, arguments),
        INDUCTOR: partial(_inductor, model, arguments),
        ONNX: lambda: partial(footprint.load(_onnx_file(name, model, arguments)), *arrays),
    }


def lowered(network: str, batch: int) -> Contest:
    import einloom.torch

    name, (model, arguments) = f"{network}-{batch}", _network(network, batch)
    module = el.compile(einloom.torch.lower(_torch().export.export(model, arguments)))
    arrays = [x.numpy() for x in arguments]

    def process_memory() -> dict[str, int]:
        with tempfile.TemporaryDirectory() as folder:
            module.save(saved := Path(folder, "model.loom"))
            files = {EINLOOM: saved, ONNX: _onnx_file(name, model, arguments)}
            return {who: footprint.peak(file, arrays) for who, file in files.items()}

    return Contest(
        einloom=partial(module["main"], *arrays),
        peers=_peers(name, model, arguments),
        expected=lambda: model(*arguments).numpy(),
        tolerance=TOLERANCE,
        bounded_memory=False,
        process_memory=process_memory,
    )


def as_backend(network: str, batch: int) -> Contest:
    model, arguments = _network(network, batch)
    compiled = _torch().compile(model, backend="einloom", options={"fallback": False})
    return Contest(
        einloom=partial(compiled, *arguments),
        peers={EAGER: partial(_in_best_layout, model, arguments)},
        expected=lambda: model(*arguments).numpy(),
        tolerance=TOLERANCE,
        bounded_memory=False,
    )


def _round_weights(gpt2: Any, bits: int) -> None:
    """To values that quantising keeps, so that every contestant has the same result to give."""
    for name, weight in gpt2.named_parameters():
        if weight.ndim == 2:
            matrix, width = (weight.T, bits) if ".h." in name else (weight, 8)
            matrix.copy_(el.dequantize(el.quantize(matrix, bits=width)))


def decoding(weights: str) -> Contest:
    """The token after the prompt. Einloom's position is dynamic, and its caches have full size."""
    _torch()
    import einloom.torch
    from benchmarks import networks
    from examples.models import generate

    language_model = networks.language_model()
    _round_weights(language_model, int(weights.removeprefix("int")))
    model, arguments = networks.gpt2_step(language_model)
    step = el.compile(einloom.torch.lower(generate.export_step(language_model), weights))["main"]
    caches = generate.empty_caches(language_model.config)
    for room, filled in zip(caches, arguments[1:], strict=True):
        room[:, :, : filled.shape[2]] = filled.numpy()
    call = partial(step, arguments[0].numpy(), networks.TOKENS, *caches, out=(None, *caches))
    return Contest(
        einloom=lambda: call()[0],
        peers=_peers(f"gpt2-step-{weights}", model, arguments),
        expected=lambda: model(*arguments).numpy(),
        tolerance=TOLERANCE,
        bounded_memory=False,
    )


def _first_call(network: str, backend: str, folder: str) -> tuple[Any, float]:
    os.environ.update(EINLOOM_CACHE_DIR=folder, TORCHINDUCTOR_CACHE_DIR=folder)
    model, arguments = _network(network, 1)
    start = time.perf_counter()
    result = _torch().compile(model, backend=backend)(*arguments)
    return np.asarray(result), time.perf_counter() - start


def first_result(network: str) -> Contest:
    """`torch.compile` and one call, in a new process with the model loaded and empty caches."""
    seconds: dict[str, float] = {}

    def once(name: str, backend: str) -> Any:
        with (
            tempfile.TemporaryDirectory() as folder,
            ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process,
        ):
            result, seconds[name] = process.submit(_first_call, network, backend, folder).result()
        return result

    model, arguments = _network(network, 1)
    return Contest(
        einloom=partial(once, EINLOOM, "einloom"),
        peers={INDUCTOR: lambda: partial(once, INDUCTOR, "inductor")},
        expected=lambda: model(*arguments).numpy(),
        tolerance=TOLERANCE,
        bounded_memory=False,
        seconds_of=seconds.__getitem__,
    )


MODELS = {
    "MiniLM 1x128": ("minilm", 1),
    "MiniLM 16x128": ("minilm", 16),
    "ResNet-18 batch 1": ("resnet", 1),
    "ResNet-18 batch 8": ("resnet", 8),
    "GPT-2 128 tokens": ("gpt2", 1),
}

ROWS = [
    *(
        Row(name, partial(lowered, *model), 0.9, Goal(1.25), "model", peer_floors={EAGER: 1.1})
        for name, model in MODELS.items()
    ),
    *(
        Row(f"{name} as a backend", partial(as_backend, network, batch))
        for name, (network, batch) in MODELS.items()
        if batch == 1
    ),
    *(
        Row(f"GPT-2 decoding, {weights}", partial(decoding, weights), 2, Goal(4))
        for weights in ("int8", "int4")
    ),
    Row("first result of MiniLM", partial(first_result, "minilm"), 3, Goal(10)),
    Row("first result of ResNet-18", partial(first_result, "resnet"), 3, Goal(10)),
]
