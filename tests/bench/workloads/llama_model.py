"""llama_model.py FILE: writes a Llama of 110 million random 4-bit weights, for llama.cpp."""

import sys

import gguf
import numpy as np

LAYERS, WIDTH, HIDDEN, HEADS, TOKENS = 12, 768, 2048, 12, 16384

random = np.random.default_rng(1)
writer = gguf.GGUFWriter(sys.argv[1], "llama")


def matrix(name, rows, columns):
    """A Q4_0 block is a half-precision scale and 32 weights."""
    blocks = np.empty((rows, columns // 32), [("scale", "<f2"), ("weights", "u1", 16)])
    blocks["scale"] = random.choice([-0.004, 0.004], blocks.shape)
    blocks["weights"] = random.integers(0, 256, blocks["weights"].shape, np.uint8)
    kind = gguf.GGMLQuantizationType.Q4_0
    writer.add_tensor(f"{name}.weight", blocks.view(np.uint8), raw_dtype=kind)


def norm(name):
    writer.add_tensor(f"{name}_norm.weight", np.ones(WIDTH, np.float32))


writer.add_block_count(LAYERS)
writer.add_context_length(2048)
writer.add_embedding_length(WIDTH)
writer.add_feed_forward_length(HIDDEN)
writer.add_head_count(HEADS)
writer.add_layer_norm_rms_eps(1e-5)
writer.add_vocab_size(TOKENS)
writer.add_tokenizer_model("none")
matrix("token_embd", TOKENS, WIDTH)
for layer in range(LAYERS):
    norm(f"blk.{layer}.attn")
    for part in ("q", "k", "v", "output"):
        matrix(f"blk.{layer}.attn_{part}", WIDTH, WIDTH)
    norm(f"blk.{layer}.ffn")
    matrix(f"blk.{layer}.ffn_gate", HIDDEN, WIDTH)
    matrix(f"blk.{layer}.ffn_up", HIDDEN, WIDTH)
    matrix(f"blk.{layer}.ffn_down", WIDTH, HIDDEN)
norm("output")
matrix("output", TOKENS, WIDTH)
writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
