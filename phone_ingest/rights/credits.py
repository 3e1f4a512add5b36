"""The credits that travel with a release."""

from collections.abc import Iterable

from phone_ingest.records import Rights
from phone_ingest.rights.licences import find_licence

NOTICE = """\
Credits

This release is made from recordings by the creators below, each under the licence named, and comes
without warranty. The recordings were changed: mixed to one channel, resampled to 16 kHz and cut
into clips. The creators do not endorse this use.
"""


def credits_text(sources: Iterable[Rights]) -> str:
    entries = set()
    for rights in sources:
        licence = find_licence(rights.license or "")
        terms = f"{licence.id} <{licence.url}>" if licence else "no licence: not for distribution"
        # One line each, whatever the name holds.
        entries.add(" ".join(f"{rights.creator or 'Unknown creator'}: {terms}".split()))
    return "\n".join([NOTICE, *sorted(entries), ""])
