"""Turns the fragments of randomized recordings into samples that say nothing of where each came from."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any, TypeVar

from phone_ingest.pipeline.judging.standing import Standing
from phone_ingest.privacy.mixing import Fragment, arrange, starts
from phone_ingest.records import Protection, TextKind
from phone_ingest.release.packing import Piece
from phone_ingest.release.schema import Sample, TimedWord
from phone_ingest.store.store import Store
from phone_ingest.text.phonemes import sampa
from phone_ingest.timeline import RATE, samples

T = TypeVar("T")
LEAST_RECORDINGS, LEAST_AUDIO = 3, samples(120)
LEAST_SHARE = 0.2  # of a recording, for it to count: a few fragments left from earlier releases hide nothing
MIXED = "mixed"


def mixed(store: Store, pieces: Iterable[Piece], group: Sequence[Standing]) -> list[Piece]:
    """Other pieces pass as they are. Fragments with too little to hide among are left to wait."""
    by_id, done, batches = {standing.recording.id: standing for standing in group}, [], defaultdict(list)
    for piece in pieces:
        if (sample := piece.sample).protection.randomizes:
            is_machine_made = sample.text_origin == TextKind.MACHINE
            batches[sample.pool, sample.subset, sample.language, sample.disguised, is_machine_made].append(piece)
        else:
            done.append(piece)
    return done + [mix for batch in batches.values() if _is_enough(batch, by_id) for mix in _mix(store, batch)]


def _is_enough(batch: Sequence[Piece], by_id: Mapping[str, Standing]) -> bool:
    shares = defaultdict[str, float](float)
    for member in (piece.members[0] for piece in batch):
        shares[member.recording] += (member.end - member.start) / by_id[member.recording].releasable_samples
    # A fragment stands for its share of the recording, pauses and discards included, though not for long silences.
    audio = sum(share * min(by_id[id].num_samples, 2 * by_id[id].releasable_samples) for id, share in shares.items())
    return sum(share >= LEAST_SHARE for share in shares.values()) >= LEAST_RECORDINGS and round(audio) >= LEAST_AUDIO


def _mix(store: Store, batch: Sequence[Piece]) -> Iterator[Piece]:
    shuffled = sorted(batch, key=lambda piece: store.pseudonym("order", piece.sample.key))
    pieces = {Fragment(p.members[0].recording, p.members[0].start, p.sample.num_samples): p for p in shuffled}
    shared = true_of_all([piece.sample for piece in batch])
    for fragments in arrange(list(pieces)):
        parts = [pieces[fragment] for fragment in fragments]
        key = store.pseudonym("mix", *(part.sample.key for part in parts))
        sample = Sample(key=key, **shared, **joined([part.sample for part in parts]))
        members = tuple(part.members[0]._replace(key=key) for part in parts)
        yield Piece(sample, members, tuple(part.flacs[0] for part in parts))


def true_of_all(batch: Sequence[Sample]) -> dict[str, Any]:
    """Said of the whole batch, since what differed between its samples would sort their fragments by origin."""
    first, licences = batch[0], sorted({sample.license for sample in batch if sample.license})
    return {
        **first.model_dump(include={"pool", "subset", "language", "disguised"}),
        **dict.fromkeys(("recording_id", "speaker_id", "sex", "age_band", "region", "city")),
        "source": _only({sample.source for sample in batch}, MIXED),
        "style": _only({sample.style for sample in batch}, None),
        "text_origin": _only({sample.text_origin for sample in batch}, MIXED),
        "protection": _only({sample.protection for sample in batch}, Protection.RANDOMIZE),
        "license": " AND ".join(licences) or None,
    }


def joined(parts: Sequence[Sample]) -> dict[str, Any]:
    lengths = [part.num_samples for part in parts]
    offsets = starts(lengths)
    fields: dict[str, Any] = {
        "num_samples": offsets[-1] + lengths[-1],
        "seams": offsets[1:],
        "snr_db": round(fmean([part.snr_db for part in parts], lengths), 1),
        "loudness_lufs": round(fmean([part.loudness_lufs for part in parts], lengths), 1),
        "clipping": round(fmean([part.clipping for part in parts], lengths), 4),
        "bandwidth_hz": min(part.bandwidth_hz for part in parts),
    }
    if parts[0].subset == "untranscribed":
        return fields
    normalized = " ".join(part.normalized or "" for part in parts)
    scores = [part.text_score for part in parts if part.text_score is not None]
    words = [
        TimedWord(text=word.text, start_s=word.start_s + offset / RATE, end_s=word.end_s + offset / RATE)
        for part, offset in zip(parts, offsets, strict=True)
        for word in part.words
    ]
    return fields | {
        "text": " ".join(part.text or "" for part in parts),
        "normalized": normalized,
        "sampa": sampa(normalized) if any(part.sampa for part in parts) else None,
        "text_score": round(fmean(scores), 3) if len(scores) == len(parts) else None,
        "words_per_second": round(len(normalized.split()) * RATE / fields["num_samples"], 2),
        "words": words if all(part.words for part in parts) else (),
    }


def _only(values: set[T], otherwise: T) -> T:
    return values.pop() if len(values) == 1 else otherwise
