"""The one way into a release. Whatever is in doubt stays out."""

from dataclasses import dataclass

from phone_ingest.records import Fault, Pool, Protection, Reason, Rights
from phone_ingest.rights.licences import find_licence

PUBLISHED_POOLS = (Pool.OPEN, Pool.SHARE_ALIKE)


@dataclass(frozen=True)
class Grant:
    """Where a recording may go, and under which licence."""

    pool: Pool
    license: str | None


def judge(rights: Rights) -> Grant | Fault:
    grant = judge_licence(rights)
    if isinstance(grant, Grant) and rights.protection is not Protection.NONE:
        detail = (
            f"it asks for protection ({rights.protection}), which this release cannot apply; "
            "if it holds no personal data, build it with --protect none"
        )
        return Fault(reason=Reason.UNPROTECTED, detail=detail)
    return grant


def judge_licence(rights: Rights) -> Grant | Fault:
    if rights.license is None:
        return Grant(Pool.INTERNAL, None)
    licence = find_licence(rights.license)
    if licence is None:
        refusal = f"{rights.license!r} is not a known open licence; use an SPDX id such as CC-BY-4.0 or CC0-1.0"
    elif licence.pool is None:
        refusal = f"{licence.id} forbids sharing changed versions, and clips are cut and resampled"
    elif licence.pool not in PUBLISHED_POOLS:
        refusal = f"{licence.id} is not open: it forbids commercial use"
    elif not (rights.creator or "").strip():
        refusal = f"{licence.id} needs a creator to credit"
    else:
        return Grant(licence.pool, licence.id)
    return Fault(reason=Reason.LICENCE, detail=refusal)
