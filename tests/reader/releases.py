"""Small releases, packed by the real packer without any model."""

import numpy as np

from phone_ingest.audio.pcm import to_flac
from phone_ingest.records import Area, digest, now
from phone_ingest.release.packing import Flac, Packer, Piece
from phone_ingest.release.schema import Manifest, Sample
from phone_ingest.release.shelf import Shelf, content_path
from phone_ingest.store.objects import open_objects

UNKNOWN = dict.fromkeys(["recording_id", "speaker_id", "sex", "age_band", "region", "city", "style", "language"])
USUAL = {"pool": "open", "source": "folder", "license": "CC0-1.0", "protection": "none", "disguised": False}
SOUND = {"snr_db": 30, "loudness_lufs": -23, "clipping": 0, "bandwidth_hz": 8000}


class NoLineage:
    def put(self, records):
        pass

    def read(self, keys):
        return []


def noise(key, length=800):
    return np.random.default_rng(list(key.encode())).integers(-3000, 3000, length, np.int16)


class Releases:
    def __init__(self, store, area=Area.PUBLIC):
        self.shelf = Shelf(open_objects(str(store)), area)
        self.url = f"{store}/{area}"
        self.packer = Packer(self.shelf, NoLineage(), 10**9)
        self.made = 0

    def clip(self, audio=None, **fields):
        self.made += 1
        key = fields.pop("key", digest(self.shelf.area, self.made)[:24])
        audio = noise(key) if audio is None else audio
        subset = "transcribed" if fields.get("text") else "untranscribed"
        return Sample(key=key, num_samples=len(audio), subset=subset, **UNKNOWN | USUAL | SOUND | fields), to_flac(
            audio
        )

    def clips(self, count, **fields):
        return [self.clip(**fields) for _ in range(count)]

    def publish(self, *groups):
        """A new release, with one more shard for each group of clips."""
        latest = self.shelf.latest()
        shards = [*(latest.shards if latest else ()), *(shard for group in groups for shard in self._pack(group))]
        return self.release(shards)

    def release(self, shards):
        latest = self.shelf.latest()
        credits = self.shelf.add("credits", b"The test suite", ".txt")
        version = latest.version + 1 if latest else 1
        manifest = Manifest(version=version, created=now(), credits=credits, **_contents(shards))
        self.shelf.save(manifest, as_latest=True)
        self.shelf.sweep(self.shelf.retained())
        return manifest

    def take_down(self, keys):
        history = self.shelf.retained()
        for index, manifest in enumerate(history):
            shards = [new for shard in manifest.shards for new in self.repack([shard], without=keys)]
            history[index] = manifest.model_copy(update={"revised": now(), **_contents(shards)})
            self.shelf.save(history[index], as_latest=manifest.version == history[-1].version)
        self.shelf.sweep(history)

    def repack(self, shards, without=()):
        return self.packer.pack(p for shard in shards for p in self.packer.unpack(shard) if p.sample.key not in without)

    def _pack(self, clips):
        bundle = b"".join(flac for _, flac in clips)
        self.shelf.objects.write(holder := content_path("private/bundles", bundle, ".flacs"), bundle)
        ends = np.cumsum([len(flac) for _, flac in clips]).tolist()
        return self.packer.pack(
            Piece(sample, (), (Flac(holder, end - len(flac), len(flac)),))
            for (sample, flac), end in zip(clips, ends, strict=True)
        )


def _contents(shards):
    return {"shards": tuple(shards), "metadata": tuple(shard.metadata for shard in shards)}


def keys(samples):
    return [sample["__key__"] for sample in samples]


def serve(site, releases):
    """Puts the area's present files on a stand-in web server, and returns its URL."""
    shelf = releases.shelf
    site.pages = {f"/{shelf.key(path)}": shelf.objects.read(shelf.key(path)) for path in shelf.paths()}
    return f"{site.url}/{shelf.area}"
