"""`phone_ingest.load`."""

import logging
import os
from collections.abc import Collection, Sequence

from phone_ingest.errors import PhoneError
from phone_ingest.reader.dataset import Reader, ReadOptions, State
from phone_ingest.reader.edition import find_manifest
from phone_ingest.reader.ranks import Place, agreed, can_agree, job_rank
from phone_ingest.reader.selection import Criteria, select
from phone_ingest.reader.transport import Transport, open_transport
from phone_ingest.records import Pool, digest
from phone_ingest.release.schema import Manifest

Url = str | os.PathLike[str]
Version = int | str | None

log = logging.getLogger(__name__)


def load(
    url: Url | Sequence[Url],
    *,
    version: Version | Sequence[Version] = None,
    subset: str | None = None,
    split: str | None = "train",
    where: str | None = None,
    pools: Collection[str] = (Pool.OPEN, Pool.INTERNAL),
    randomized: bool = False,
    seed: int = 0,
    shuffle: bool | None = None,
    decode: bool = True,
    rank: int | None = None,
    world_size: int | None = None,
    resume: State | None = None,
) -> Reader:
    """Stream a release.

    Args:
        url: An area (`…/public`, `…/internal`) in a folder, on S3 or on the web, or a list of them.
        version: A number, a tag, or None for the latest. A list has one for each area.
        subset: `transcribed` or `untranscribed`, or None for both.
        split: `train`, `dev` or `test`, or None for all.
        where: A SQL condition on the metadata, such as `snr_db > 20 AND style = 'read'`.
        pools: The terms that you accept. The internal pool is found only in an internal area.
        randomized: Whether to read samples that are joined from fragments, too.
        seed: With the epoch, it decides the order.
        shuffle: By default, only `train` is shuffled.
        decode: Whether samples have `audio` as well as `flac`.
        rank: With `world_size`, in place of what torch.distributed or the environment says.
        resume: A `state_dict()`, whose versions, seed and place are taken.
    """
    transports = [open_transport(os.fspath(one)) for one in ([url] if isinstance(url, str | os.PathLike) else url)]
    if not transports or len({transport.url for transport in transports}) < len(transports):
        raise PhoneError("name at least one area, and each only once")
    version = resume["versions"] if resume else version
    asked = [version] * len(transports) if isinstance(version, int | str | None) else list(version)
    if len(asked) != len(transports):
        raise PhoneError("give one version, or one for each area")
    if seed < 0:
        raise PhoneError("the seed must not be negative")
    criteria = Criteria(subset, split, where, tuple(sorted(map(str, _listed(pools)))), randomized)
    place, training = _place(rank, world_size), split == "train"
    if (place or job_rank()).among > 1 and None in asked and not can_agree():
        log.warning("Ranks may read different releases: pass version=, or start torch.distributed before load()")

    selection = select([(t, _agreed_manifest(t, one)) for t, one in zip(transports, asked, strict=True)], criteria)
    question = digest({url: manifest.version for url, manifest in selection.manifests.items()}, criteria)
    fingerprint, total = agreed(question, (selection.fingerprint, sum(selection.sizes)))
    if fingerprint != selection.fingerprint:
        log.warning("The release was revised after the job first opened it: ranks keep that count, and may overlap")

    options = ReadOptions(seed, training if shuffle is None else shuffle, decode, pad=not training, rank=place)
    reader = Reader(selection, options, total)
    if resume:
        reader.load_state_dict(resume)
    return reader


def _agreed_manifest(transport: Transport, version: Version) -> Manifest:
    found = find_manifest(transport, version)
    number = agreed(digest(transport.url, version), found.version)
    return found if number == found.version else find_manifest(transport, number)


def _listed(pools: Collection[str]) -> Collection[str]:
    return [pools] if isinstance(pools, str) else pools


def _place(rank: int | None, world_size: int | None) -> Place | None:
    if rank is None and world_size is None:
        return None
    if rank is None or world_size is None or not 0 <= rank < world_size:
        raise PhoneError("give both rank and world_size, with rank from 0 to world_size - 1")
    return Place(rank, world_size)
