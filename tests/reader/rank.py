"""One of two ranks. They meet after every batch, as DDP's do, so unequal counts would fail."""

import json
import os
import sys
from datetime import timedelta
from pathlib import Path

import torch
from torch import distributed
from torch.utils.data import DataLoader

from phone_ingest import load
from tests.reader.releases import Releases, keys


def epoch(corpus):
    seen = []
    for batch in DataLoader(corpus, 3, num_workers=2, collate_fn=list):
        distributed.all_reduce(size := torch.tensor(len(batch)))
        assert size == 2 * len(batch)
        seen += [(sample["key"], sample["repeat"]) for sample in batch]
    return seen


def main(releases, folder, rank):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
    distributed.init_process_group("gloo", f"file://{folder}/meeting", timedelta(seconds=120), 2, rank)
    if rank == 0:
        train = load(releases.url)
        releases.made = 1000
        releases.publish(releases.clips(7))
        assert len(keys(load(releases.url, split=None).each())) == 46  # one rank may read by itself
    distributed.barrier()
    if rank == 1:
        train = load(releases.url)
    found = {"version": train.versions[releases.url], "train": epoch(train)}
    found["dev"] = epoch(load(releases.url, split="dev"))
    if rank == 0:
        releases.take_down(keys(train.each())[:9])
    distributed.barrier()
    train.set_epoch(1)
    found["revised"] = epoch(train)
    Path(folder, f"{rank}.json").write_text(json.dumps(found))
    distributed.destroy_process_group()


if __name__ == "__main__":
    main(Releases(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
