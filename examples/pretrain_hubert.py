"""Pre-trains a small HuBERT from scratch on the untranscribed subset, streamed. It needs torch and transformers.

python examples/pretrain_hubert.py s3://bucket/corpus/public --steps 2000 --out hubert-it

The model predicts the cluster of each masked frame's spectrum, as in HuBERT's first iteration.
"""

import argparse
from collections.abc import Iterator
from itertools import count, islice
from typing import Any

import torch
from torch.utils.data import DataLoader
from transformers import HubertConfig, HubertModel

import phone_ingest
from phone_ingest.reader.dataset import Reader

CROP = 32_000  # two seconds
FRAME, HOP = 400, 320  # what the model's convolutions see, and how far they move
CLUSTERS, SPAN, MASKED = 50, 10, 0.5


def collate(samples: list[dict[str, Any]]) -> torch.Tensor:
    starts = [torch.randint(len(s["audio"]) - CROP + 1, ()) for s in samples]
    audio = torch.stack([torch.from_numpy(s["audio"][at : at + CROP]) for s, at in zip(samples, starts, strict=True)])
    return (audio - audio.mean(1, keepdim=True)) / (audio.std(1, keepdim=True) + 1e-5)


def spectra(audio: torch.Tensor) -> torch.Tensor:
    window = torch.hann_window(FRAME, device=audio.device)
    power = torch.stft(audio, FRAME, HOP, window=window, center=False, return_complex=True).abs().square()
    return torch.nn.functional.avg_pool1d(power.mT, 5).add(1e-3).log()


def k_means(frames: torch.Tensor) -> torch.Tensor:
    centres = frames[torch.randperm(len(frames))[:CLUSTERS]]
    for _ in range(20):
        nearest = torch.cdist(frames, centres).argmin(1)
        centres = centres.scatter_reduce(0, nearest[:, None].expand_as(frames), frames, "mean", include_self=False)
    return centres


def random_spans(targets: torch.Tensor) -> torch.Tensor:
    rows, frames = targets.shape
    spans = torch.rand(rows, frames // SPAN + 1, device=targets.device).argsort(1)
    return (spans < MASKED * spans.shape[1]).repeat_interleave(SPAN, 1)[:, :frames]


def batches(corpus: Reader, loader: DataLoader) -> Iterator[torch.Tensor]:
    for epoch in count():
        corpus.set_epoch(epoch)
        yield from loader


def train(
    url: str,
    width: int = 256,
    layers: int = 4,
    steps: int = 1000,
    batch_size: int = 16,
    workers: int = 2,
    rate: float = 5e-4,
    out: str | None = None,
) -> list[float]:
    corpus = phone_ingest.load(url, subset="untranscribed", where=f"num_samples >= {CROP}")
    if not len(corpus):
        raise SystemExit(f"{url} has no untranscribed audio to train on")
    device = "cuda" if torch.cuda.is_available() else "cpu"
    config = HubertConfig(
        hidden_size=width,
        intermediate_size=4 * width,
        conv_dim=[width] * 7,
        num_hidden_layers=layers,
        num_attention_heads=4,
    )
    hubert, head = HubertModel(config).to(device).train(), torch.nn.Linear(width, CLUSTERS, device=device)
    optimizer = torch.optim.AdamW([*hubert.parameters(), *head.parameters()], rate, betas=(0.9, 0.98))
    centres = k_means(spectra(collate(list(islice(corpus, 256))).to(device)).flatten(0, 1))
    loader = DataLoader(corpus, batch_size, num_workers=workers, collate_fn=collate)

    losses = []
    for audio in islice(batches(corpus, loader), steps):
        audio = audio.to(device)
        targets = torch.cdist(spectra(audio), centres).argmin(2)
        masked = random_spans(targets)
        heard = hubert(audio, mask_time_indices=masked).last_hidden_state
        loss = torch.nn.functional.cross_entropy(head(heard[masked]), targets[masked])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
        print(f"step {len(losses)}: loss {losses[-1]:.3f}")
    if out:
        hubert.save_pretrained(out)
    return losses


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, argument_default=argparse.SUPPRESS)
    parser.add_argument("url")
    for option in ("--width", "--layers", "--steps", "--batch-size", "--workers"):
        parser.add_argument(option, type=int)
    parser.add_argument("--rate", type=float)
    parser.add_argument("--out")
    train(**vars(parser.parse_args()))
