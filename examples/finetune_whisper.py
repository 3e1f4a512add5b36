"""Fine-tunes Whisper on the transcribed subset, streamed. It needs torch and transformers.

python examples/finetune_whisper.py s3://bucket/corpus/public --steps 2000 --out whisper-it
"""

import argparse
from collections.abc import Iterator
from functools import partial
from itertools import count, islice
from typing import Any

import torch
from torch.utils.data import DataLoader
from transformers import WhisperForConditionalGeneration, WhisperProcessor

import phone_ingest
from phone_ingest.reader.dataset import Reader

IGNORED = -100


def collate(processor: WhisperProcessor, samples: list[dict[str, Any]]) -> tuple[torch.Tensor, torch.Tensor]:
    audio = processor.feature_extractor([s["audio"] for s in samples], sampling_rate=16_000, return_tensors="pt")
    text = processor.tokenizer([s["text"] for s in samples], padding=True, return_tensors="pt")
    # The model puts the start token back.
    labels = text.input_ids.masked_fill(text.attention_mask == 0, IGNORED)[:, 1:]
    return audio.input_features, labels


def batches(corpus: Reader, loader: DataLoader) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
    for epoch in count():
        corpus.set_epoch(epoch)
        yield from loader


def train(
    url: str,
    model: str = "openai/whisper-tiny",
    steps: int = 1000,
    batch_size: int = 16,
    workers: int = 2,
    rate: float = 3e-5,
    out: str | None = None,
) -> list[float]:
    corpus = phone_ingest.load(url, subset="transcribed")
    if not len(corpus):
        raise SystemExit(f"{url} has no transcribed audio to train on")
    device = "cuda" if torch.cuda.is_available() else "cpu"
    processor = WhisperProcessor.from_pretrained(model, language="it", task="transcribe")
    whisper = WhisperForConditionalGeneration.from_pretrained(model).to(device).train()
    whisper.freeze_encoder()  # so that a CPU can keep up; remove it to adapt to the sound as well
    optimizer = torch.optim.AdamW(whisper.parameters(), rate)
    loader = DataLoader(corpus, batch_size, num_workers=workers, collate_fn=partial(collate, processor))

    losses = []
    for features, labels in islice(batches(corpus, loader), steps):
        loss = whisper(features.to(device), labels=labels.to(device)).loss
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
        print(f"step {len(losses)}: loss {losses[-1]:.3f}")
    if out:
        whisper.save_pretrained(out)
        processor.save_pretrained(out)
    return losses


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, argument_default=argparse.SUPPRESS)
    parser.add_argument("url")
    for option in ("--steps", "--batch-size", "--workers"):
        parser.add_argument(option, type=int)
    parser.add_argument("--rate", type=float)
    parser.add_argument("--model")
    parser.add_argument("--out")
    train(**vars(parser.parse_args()))
