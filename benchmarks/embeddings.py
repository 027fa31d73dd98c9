"""Whether the recall that `fit` promises holds for queries that it never saw.

    python benchmarks/embeddings.py [EMBEDDINGS.npy]

Without a file it embeds the first sentences of the standard library's docstrings with
Xenova/all-MiniLM-L6-v2, which needs onnxruntime, huggingface_hub and tokenizers<1.
"""

import random
import re
import sys
import sysconfig
from pathlib import Path

import numpy as np

import dimgauge as dg

MODEL, SENTENCES, FRESH = "Xenova/all-MiniLM-L6-v2", 4000, 1000


def sentences() -> list[str]:
    files = Path(sysconfig.get_path("stdlib")).rglob("*.py")
    texts = (
        file.read_text(errors="ignore") for file in files if not {"test", "site-packages"} & set(file.parts)
    )
    found = sorted({line for text in texts for line in re.findall(r'"""\s*([A-Z][^"\n]{20,100}\.)', text)})
    random.Random(0).shuffle(found)
    return found[:SENTENCES]


def embed(texts: list[str]) -> np.ndarray:
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.enable_padding()
    tokenizer.enable_truncation(48)
    network, sums = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx")), []
    for start in range(0, len(texts), 32):
        batch = tokenizer.encode_batch(texts[start : start + 32])
        ids, mask = np.array([text.ids for text in batch]), np.array([text.attention_mask for text in batch])
        states = network.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})[0]
        sums.append((states * mask[..., None]).sum(axis=1))
    return unit(np.vstack(sums)).astype(np.float32)


def unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def top(queries: np.ndarray, corpus: np.ndarray, measure: str) -> np.ndarray:
    scores = queries @ (unit(corpus) if measure == "cosine" else corpus).T
    if measure == "euclidean":
        scores -= (corpus**2).sum(axis=1) / 2
    return np.argpartition(-scores, 10, axis=1)[:, :10]


def show(label: str, model: dg.Model, queries: np.ndarray, corpus: np.ndarray, measure: str) -> None:
    true, found = (
        top(queries, corpus, measure),
        top(model.transform(queries), model.transform(corpus), measure),
    )
    recall = (true[:, :, None] == found[:, None, :]).any(axis=2).mean()
    print(
        f"{label:<42} {model.n_components:4} components   recall@10 on fresh queries {recall:.3f}", flush=True
    )


def main() -> None:
    rows = np.load(sys.argv[1]) if len(sys.argv) > 1 else embed(sentences())
    queries, corpus = rows[:FRESH], rows[FRESH:]
    show("cosine, centred, all", dg.fit(corpus, scale="center", error=0), queries, corpus, "cosine")
    show("cosine, centred, 95% of the variance", dg.fit(corpus, scale="center"), queries, corpus, "cosine")
    asked = ("cosine", 0.9), ("cosine", 0.95), ("cosine", 0.99), ("dot", 0.95), ("euclidean", 0.95)
    for measure, recall in asked:
        model = dg.fit(corpus, preserve=measure, recall=recall)
        show(f"preserve={measure}, recall={recall}", model, queries, corpus, measure)
    few = corpus[:200]
    show("preserve=cosine, recall=0.95, 200 rows", dg.fit(few, preserve="cosine"), queries, few, "cosine")


if __name__ == "__main__":
    main()
