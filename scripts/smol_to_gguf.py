"""Convert SmolLM2 (Llama layout, bf16 safetensors) to an 8-bit GGUF file, without torch."""

import argparse
import json
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

Config = dict[str, Any]
Tensor = NDArray[np.float32]


def write_shape(writer: gguf.GGUFWriter, config: Config) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)


def write_tokenizer(writer: gguf.GGUFWriter, source: Path) -> None:
    tokenizer = json.loads((source / "tokenizer.json").read_bytes())
    ids = tokenizer["model"]["vocab"]
    special = {token["id"] for token in tokenizer["added_tokens"] if token["special"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(ids, key=ids.get))
    writer.add_token_types([gguf.TokenType.CONTROL if i in special else gguf.TokenType.NORMAL for i in range(len(ids))])
    writer.add_add_bos_token(False)
    gguf.SpecialVocab(source, load_merges=True).add_to_gguf(writer)


def read_tensors(path: Path) -> Iterator[tuple[str, Tensor]]:
    blob = path.read_bytes()
    (index_size,) = struct.unpack("<Q", blob[:8])
    data_start = 8 + index_size
    index = json.loads(blob[8:data_start])
    index.pop("__metadata__", None)
    for name, entry in index.items():
        if entry["dtype"] != "BF16":
            raise SystemExit(f"{path}: {name} is {entry['dtype']}; only BF16 is supported")
        start, end = (data_start + offset for offset in entry["data_offsets"])
        # numpy has no bf16, but a bf16 is the top half of a float32.
        widened = np.frombuffer(blob[start:end], "<u2").astype("<u4") << 16
        yield name, widened.view("<f4").reshape(entry["shape"])


def interleave(tensor: Tensor, heads: int) -> Tensor:
    """Reorder each head's two rotary halves into the pairs that llama.cpp expects."""
    return tensor.reshape(heads, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)


def write_tensors(writer: gguf.GGUFWriter, source: Path, config: Config) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in read_tensors(source / "model.safetensors"):
        target = names.get_name(name, try_suffixes=(".weight",))
        if target is None:
            raise SystemExit(f"{source}: {name} is not part of the Llama layout")
        if "q_proj" in name:
            tensor = interleave(tensor, config["num_attention_heads"])
        elif "k_proj" in name:
            tensor = interleave(tensor, config["num_key_value_heads"])
        if tensor.ndim == 1:
            writer.add_tensor(target, tensor)
        else:
            kind = gguf.GGMLQuantizationType.Q8_0
            writer.add_tensor(target, gguf.quantize(tensor, kind), raw_dtype=kind)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="the folder that holds the downloaded model")
    parser.add_argument("output", type=Path, help="the GGUF file to write")
    args = parser.parse_args()

    config = json.loads((args.source / "config.json").read_bytes())
    writer = gguf.GGUFWriter(args.output, "llama")
    writer.add_name(args.source.name)
    write_shape(writer, config)
    write_tokenizer(writer, args.source)
    write_tensors(writer, args.source, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main()
