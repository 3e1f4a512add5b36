"""The licences that we know, and the pool that each allows."""

import re
from dataclasses import dataclass

from phone_ingest.records import Pool

_COMMONS = "https://creativecommons.org"


@dataclass(frozen=True)
class Licence:
    id: str
    """As SPDX writes it."""
    url: str
    pool: Pool | None
    """None where it forbids sharing a cut version."""

    @property
    def needs_title(self) -> bool:
        return self.id.startswith("CC-BY") and not self.id.endswith("4.0")


_POOLS = {
    "BY": Pool.OPEN,
    "BY-SA": Pool.SHARE_ALIKE,
    "BY-NC": Pool.NON_COMMERCIAL,
    "BY-NC-SA": Pool.NON_COMMERCIAL_SHARE_ALIKE,
    "BY-ND": None,
    "BY-NC-ND": None,
}
LICENCES = (
    Licence("CC0-1.0", f"{_COMMONS}/publicdomain/zero/1.0/", Pool.OPEN),
    Licence("CC-PDM-1.0", f"{_COMMONS}/publicdomain/mark/1.0/", Pool.OPEN),
    *(
        Licence(f"CC-{terms}-{version}", f"{_COMMONS}/licenses/{terms.lower()}/{version}/", pool)
        for terms, pool in _POOLS.items()
        for version in ("2.0", "2.5", "3.0", "4.0")
    ),
)
_BY_NAME = {licence.id: licence for licence in LICENCES} | {"CC0": LICENCES[0]}


def find_licence(name: str) -> Licence | None:
    """By its SPDX id, in any letter case and with spaces for hyphens.

    >>> find_licence("cc by 4.0").id
    'CC-BY-4.0'
    """
    return _BY_NAME.get(re.sub(r"[\s_–-]+", "-", name.strip().upper()))
