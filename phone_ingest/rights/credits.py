"""The credits that travel with a release."""

from collections.abc import Iterable

from phone_ingest.records import Protection, Rights
from phone_ingest.rights.licences import Licence

NOTICE = """\
Credits

This release is made from the recordings below, each under the licence named, and comes without
warranty. The recordings were changed: reduced to one channel, resampled to 16 kHz and cut into
clips. As each sample's metadata says, personal data may have been cut out, voices disguised, and
fragments of several recordings altered and joined. Their creators do not endorse this use.
"""


def credit_line(
    rights: Rights, licence: Licence | None, protection: Protection, commercial_contact: str | None = None
) -> str:
    """Title, creator, source and licence: all that any version of CC BY asks for."""
    # A title may name the very person who is anonymized, so it goes wherever the licence lets it.
    has_title = rights.title and (not protection.anonymizes or (licence and licence.needs_title))
    work = [f'"{rights.title}" by' if has_title else "", rights.creator or "Unknown creator"]
    source = f" <{rights.link}>" if rights.link else ""
    terms = f"{licence.id} <{licence.url}>" if licence else "not for distribution"
    commercial = f"; for commercial use, ask {commercial_contact}" if commercial_contact else ""
    # One line, whatever a title or a name holds.
    return " ".join(f"{' '.join(work)}{source}: {terms}{commercial}".split())


def credits_text(lines: Iterable[str]) -> str:
    return "\n".join([NOTICE, *sorted(set(lines)), ""])
