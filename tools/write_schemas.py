"""Writes the published JSON schemas from the classes that define them. Usage: python tools/write_schemas.py FOLDER"""

import json
import sys
from pathlib import Path

from phone_ingest.release.schema import Manifest, Row, Sample

for kind in (Manifest, Sample, Row):
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema"} | kind.model_json_schema(mode="serialization")
    # Readers must pass over fields that a later release adds.
    for part in (schema, *schema.get("$defs", {}).values()):
        part.pop("additionalProperties", None)
    Path(sys.argv[1], f"{kind.__name__.lower()}.json").write_text(json.dumps(schema, indent=2) + "\n")
