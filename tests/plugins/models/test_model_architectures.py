"""Well-known architectures, with nothing left to PyTorch.

They are small and random, so nothing is downloaded. EINLOOM_TEST_DOWNLOADS=1 adds real weights.
"""

import itertools
import os
import runpy
from pathlib import Path

import pytest
import torch
from model_checks import Function, assert_agrees, compiled, lowered
from torch.export import Dim

import einloom as el
import einloom.torch

transformers = pytest.importorskip("transformers")
timm = pytest.importorskip("timm")

EXAMPLES = Path(__file__).parents[3] / "examples" / "models"
SMALL = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 4, "vocab_size": 50}

downloads = pytest.mark.skipif(
    os.environ.get("EINLOOM_TEST_DOWNLOADS") != "1", reason="needs EINLOOM_TEST_DOWNLOADS=1"
)


@pytest.fixture(autouse=True)
def _inference():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def text(batch, length):
    mask = torch.ones(batch, length, dtype=torch.int64)
    mask[0, length // 2 + 1 :] = 0
    return torch.randint(50, (batch, length)), mask


def of_text(model):
    return Function(
        lambda m, ids, mask: m(ids, attention_mask=mask, use_cache=False)[0], model
    ).eval()


def small_gpt2():
    return transformers.GPT2LMHeadModel(transformers.GPT2Config(**SMALL, n_positions=24)).eval()


def greedy_text_is_the_same(model, prompt, count):
    example = runpy.run_path(EXAMPLES / "generate.py")
    step = el.compile(einloom.torch.lower(example["export_step"](model)))["main"]
    tokens = example["greedy"](step, example["empty_caches"](model.config), prompt)
    expected = list(prompt)
    for _ in range(count):
        expected.append(int(model(torch.tensor([expected])).logits[0, -1].argmax()))
    return [*prompt, *itertools.islice(tokens, count)] == expected


def test_bert_with_a_dynamic_batch_and_length():
    model = of_text(transformers.BertModel(transformers.BertConfig(**SMALL, intermediate_size=32)))
    sizes = {0: Dim("batch"), 1: Dim("length", max=512)}
    main = lowered(model, text(2, 8), [sizes, sizes])
    for shape in [(1, 1), (1, 7), (3, 41)]:
        arguments = text(*shape)
        assert_agrees(main(*arguments), model(*arguments))


def test_llama():
    config = transformers.LlamaConfig(**SMALL, intermediate_size=32, num_key_value_heads=2)
    model, arguments = of_text(transformers.LlamaForCausalLM(config)), text(2, 9)
    assert_agrees(compiled(model)(*arguments), model(*arguments))


def test_vit():
    config = transformers.ViTConfig(**SMALL, intermediate_size=32, image_size=12, patch_size=4)
    model, images = transformers.ViTModel(config).eval(), torch.randn(2, 3, 12, 12)
    assert_agrees(compiled(model)(images), model(images))


def test_the_fast_paths_of_pytorchs_own_layers():
    def function(layer, x, padding):
        y = layer(x, src_key_padding_mask=padding)
        return layer.self_attn(y, y, y, key_padding_mask=padding)

    layer = torch.nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
    model, arguments = Function(function, layer).eval(), (torch.randn(2, 5, 8), text(2, 5)[1] == 0)
    assert_agrees(compiled(model)(*arguments), model(*arguments))


def test_resnet():
    model = timm.models.ResNet(timm.models.resnet.BasicBlock, (1, 1, 1, 1), channels=(8, 16, 8, 8))
    for name, tensor in model.state_dict().items():
        if "bn" in name and tensor.is_floating_point():
            tensor.uniform_(0.5, 1.5)
    images = torch.randn(2, 3, 33, 30)
    assert_agrees(lowered(model.eval(), [images])(images), model(images))


def test_gpt2_decodes_with_a_cache():
    model = small_gpt2()
    for matrix in (p for p in model.transformer.h.parameters() if p.ndim == 2):
        matrix.normal_()  # or else each token would predict itself
    assert greedy_text_is_the_same(model, [3, 1, 4], 21)


@downloads
@pytest.mark.parametrize("name", ["minilm", "resnet", "gpt2"])
def test_real_weights(name):
    networks = runpy.run_path(EXAMPLES.parents[1] / "benchmarks" / "networks.py")
    model, arguments = networks[name](2)
    expected = model(*arguments)
    assert_agrees(compiled(model)(*arguments), expected)
    assert_agrees(lowered(model, arguments)(*arguments), expected)


@downloads
def test_real_gpt2_gives_the_same_greedy_text():
    model = transformers.AutoModelForCausalLM.from_pretrained("openai-community/gpt2")
    assert greedy_text_is_the_same(model, [464, 46371, 28356], 32)
