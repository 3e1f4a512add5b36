"""Remembers which samples each export took, so that a takedown can name the copies that it cannot reach."""

from collections.abc import Collection, Iterable, Iterator, Mapping

import pyarrow as pa
import pyarrow.compute as pc

from phone_ingest.errors import PhoneError
from phone_ingest.records import Share, Unreached
from phone_ingest.release.lineage import Lineage
from phone_ingest.store.store import Store
from phone_ingest.timeline import Span


def shares_of(store: Store, rows: pa.Table) -> list[Share]:
    grouped = rows.group_by("shard").aggregate([("key", "list")])
    taken = dict(zip(grouped["shard"].to_pylist(), grouped["key_list"], strict=True))
    shares = [_share(url, keys, set(taken[url].as_py())) for url, keys in _keys_of(store, taken)]
    if len(shares) < len(taken):
        raise PhoneError("the release holds clips that the catalogue does not know: restore private/catalogue")
    return shares


def exports_holding(store: Store, spans: Mapping[str, Iterable[Span]]) -> list[Unreached]:
    """Those with audio of these spans of recordings, oldest first."""
    if not (exports := store.catalogue.exports.read()):
        return []
    erased = Lineage(store.catalogue).holding((), spans)
    exported = {share.url for export in exports for share in export.shares}
    bits = {url: _bits(keys, erased[url]) for url, keys in _keys_of(store, exported & erased.keys())}
    found = []
    for export in sorted(exports, key=lambda export: export.at):
        held = (bits.get(url, 0) & (int(taken, 16) if taken else -1) for url, taken in export.shares)
        if count := sum(some.bit_count() for some in held):
            found.append(Unreached(**export.model_dump(exclude={"shares"}), samples=count))
    return found


def _share(url: str, keys: list[str], taken: set[str]) -> Share:
    return Share(url, None if len(taken) == len(keys) else f"{_bits(keys, taken):x}")


def _bits(keys: list[str], chosen: set[str]) -> int:
    return int("".join("01"[key in chosen] for key in keys), 2)


def _keys_of(store: Store, urls: Collection[str]) -> Iterator[tuple[str, list[str]]]:
    """Each shard's, in order."""
    for shards in store.catalogue.shards.batches(["url", "members"], urls):
        for url, members in zip(shards["url"].to_pylist(), shards["members"], strict=True):
            yield url, sorted(set(pc.struct_field(members.values, "key").to_pylist()))
