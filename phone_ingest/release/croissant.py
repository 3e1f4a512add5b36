"""A release in Croissant 1.1, with a record for each row of its Parquet metadata."""

from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import Any

import pyarrow as pa

from phone_ingest.records import Area
from phone_ingest.release.schema import Manifest, Row
from phone_ingest.rights.licences import find_licence
from phone_ingest.store.arrow import schema_of

TAR, PARQUET = "application/x-tar", "application/x-parquet"
_TERMS = """
    arrayShape citeAs column containedIn equivalentProperty extract field fileObject fileProperty fileSet format
    includes isArray isLiveDataset jsonPath key md5 parentField path recordSet references regex repeated replace
    samplingRate separator source subField transform
"""
CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    **{term: {"@id": f"cr:{term}", "@type": "@json"} for term in ("data", "examples")},
    **{term: {"@container": "@language"} for term in ("name", "description")},
    **{term: f"cr:{term}" for term in _TERMS.split()},
}
_TYPES = {pa.string(): "sc:Text", pa.int64(): "sc:Integer", pa.float64(): "sc:Float", pa.bool_(): "sc:Boolean"}


def croissant(area: Area, manifest: Manifest, licences: Iterable[str]) -> dict[str, Any]:
    """Its paths are relative to the area, where the latest release's copy lies."""
    files = {shard.url: TAR for shard in manifest.shards} | dict.fromkeys(manifest.metadata, PARQUET)
    urls = sorted(licence.url for name in licences if (licence := find_licence(name)))
    return {
        "@context": CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.1",
        "name": "phone" if area is Area.PUBLIC else "phone-internal",
        "description": f"Phoné: {manifest.hours:,.2f} hours of spoken Italian in {manifest.nsamples:,} clips.",
        "version": f"{manifest.version}.0.0",
        "datePublished": manifest.created.date().isoformat(),
        "dateModified": (manifest.revised or manifest.created).date().isoformat(),
        "url": manifest.homepage or "README.md",
        "creator": {"@type": "sc:Organization", "name": "Phoné"},
        "license": (urls or [manifest.credits]) if area is Area.PUBLIC else ["Not for distribution"],
        "inLanguage": ["it"],
        "keywords": ["speech", "Italian", "speech recognition", "self-supervised learning"],
        "rai:personalSensitiveInformation": ["Voices can be recognized: the clips are pseudonymized, not anonymous."],
        "rai:dataBiases": ["Text that is verified by Whisper favours Whisper."],
        "rai:dataReleaseMaintenancePlan": [f"Withdrawn clips leave every release, and {manifest.removed} lists them."],
        "distribution": [*(_file(path, kind) for path, kind in files.items()), _rows_files(manifest)],
        "recordSet": [{"@type": "cr:RecordSet", "@id": "samples", "key": {"@id": "samples/key"}, "field": _fields()}],
    }


def _file(path: str, kind: str) -> dict[str, Any]:
    sha256 = PurePosixPath(path).stem
    return {"@type": "cr:FileObject", "@id": path, "contentUrl": path, "encodingFormat": kind, "sha256": sha256}


def _rows_files(manifest: Manifest) -> dict[str, Any]:
    """By name, since the folder also holds the files of older releases."""
    return {"@type": "cr:FileSet", "@id": "metadata", "encodingFormat": PARQUET, "includes": list(manifest.metadata)}


def _fields() -> list[dict[str, Any]]:
    return [
        {
            "@type": "cr:Field",
            "@id": f"samples/{column.name}",
            "dataType": _TYPES[column.type],
            "source": {"fileSet": {"@id": "metadata"}, "extract": {"column": column.name}},
        }
        for column in schema_of(Row)
        if column.type in _TYPES
    ]
