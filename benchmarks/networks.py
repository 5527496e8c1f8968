"""The real models, each as a PyTorch module of tensors alone, with arguments for it."""

from typing import Any

import torch

Network = tuple[torch.nn.Module, tuple[torch.Tensor, ...]]

TOKENS = 128


class Encoder(torch.nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: torch.Tensor, mask: torch.Tensor) -> Any:
        return self.model(input_ids=ids, attention_mask=mask).last_hidden_state


class Prompt(torch.nn.Module):
    """The scores of the token that follows a prompt."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: torch.Tensor) -> Any:
        return self.model(input_ids=ids, use_cache=False, logits_to_keep=1).logits


def _ids(batch: int) -> torch.Tensor:
    return torch.randint(1000, 20000, (batch, TOKENS), generator=torch.Generator().manual_seed(0))


def minilm(batch: int) -> Network:
    from transformers import AutoModel

    model = AutoModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2")
    mask = (torch.arange(TOKENS) < TOKENS - 8).long().repeat(batch, 1)
    return Encoder(model).eval(), (_ids(batch), mask)


def resnet(batch: int) -> Network:
    import timm

    model = timm.create_model("resnet18.a1_in1k", pretrained=True)
    images = torch.randn(batch, 3, 224, 224, generator=torch.Generator().manual_seed(0))
    return model.eval(), (images,)


def language_model() -> Any:
    from transformers import AutoModelForCausalLM

    return AutoModelForCausalLM.from_pretrained("openai-community/gpt2")


def gpt2(batch: int) -> Network:
    return Prompt(language_model()).eval(), (_ids(batch),)


class FixedStep(torch.nn.Module):
    """A step of decoding at the last position of its caches."""

    def __init__(self, step: torch.nn.Module) -> None:
        super().__init__()
        self.step = step

    def forward(self, token: torch.Tensor, *caches: torch.Tensor) -> Any:
        return self.step(token, caches[0].shape[2] - 1, *caches)


def gpt2_step(model: Any) -> Network:
    """The step after a prompt, with caches that have just enough room for it."""
    from examples.models.generate import Step

    ids = _ids(1)
    layers = model(ids, use_cache=True).past_key_values.layers
    filled = [cache for layer in layers for cache in (layer.keys, layer.values)]
    caches = [torch.nn.functional.pad(cache, (0, 0, 0, 1)) for cache in filled]
    return FixedStep(Step(model)).eval(), (ids[0, :1], *caches)
