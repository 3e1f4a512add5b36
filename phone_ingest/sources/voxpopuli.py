"""VoxPopuli's Italian sittings of the European Parliament, streamed out of its large tars."""

import re
import tarfile
from collections.abc import Iterator, Sequence
from datetime import date
from functools import partial
from pathlib import Path
from typing import ClassVar

from pydantic import NonNegativeFloat

from phone_ingest.errors import Paused, PhoneError, one_line
from phone_ingest.records import Description, Evidence, Rights
from phone_ingest.settings import Url
from phone_ingest.sources.base import Item, Offers, Problem, Source, Visit
from phone_ingest.sources.downloads import open_remote
from phone_ingest.sources.limits import save_audio
from phone_ingest.sources.operator import Operator
from phone_ingest.sources.web import Web

HOME = "https://github.com/facebookresearch/voxpopuli"
RIGHTS = Rights(license="CC0-1.0", creator="VoxPopuli, from the European Parliament's recordings", link=HOME)
BYTES_A_SECOND = 4_600  # 361 GB for 21,900 hours
_SITTING = re.compile(r"(?:\./)?it/\d{4}/(?P<event>(?P<day>\d{8})[^/]*_it)\.ogg")


class VoxPopuli(Source):
    kind: ClassVar[str] = "voxpopuli"
    share_of_goal: ClassVar[float] = 0.5  # it is mostly interpreters: one style, and few voices

    url: Url = "https://dl.fbaipublicfiles.com/voxpopuli"
    years: tuple[int, ...] = tuple(range(2020, 2008, -1))
    pace_s: NonNegativeFloat = 1

    def offers(self, visit: Visit) -> Offers:
        since, until = visit.scope.since or date.min, visit.scope.until or date.max
        with Web(visit.operator, [self.url], self.pace_s) as web:
            for url in self._tars([year for year in self.years if since.year <= year <= until.year]):
                try:
                    yield from _sittings(web, url, visit)
                except Paused:
                    raise
                except (PhoneError, tarfile.TarError) as error:
                    yield Problem(url, one_line(error))

    def check(self, operator: Operator) -> str:
        with Web(operator, [self.url], 0) as web, open_remote(web, self._tars(self.years)[0]) as stream:
            return f"the first tar begins with {next(iter(tarfile.TarFile(fileobj=stream))).name}"

    def _tars(self, years: Sequence[int]) -> list[str]:
        return [f"{self.url}/audios/it_{year}{part}.tar" for part in ("", "_2") for year in years]


def _sittings(web: Web, url: str, visit: Visit) -> Iterator[Item]:
    # Where each member begins is remembered, so that a later harvest asks only for what it lacks.
    index = visit.memory.setdefault(url, {"offsets": {}, "read_to": 0, "is_whole": False})
    wanted = [offset for name, offset in index["offsets"].items() if _is_wanted(url, name, visit)]
    if index["is_whole"] and not wanted:
        return
    with open_remote(web, url) as stream:
        for offset in wanted:
            stream.seek(offset)
            tar = tarfile.TarFile(fileobj=stream)
            yield _item(url, tar, next(iter(tar)))
        if index["is_whole"]:
            return
        stream.seek(index["read_to"])
        tar = tarfile.TarFile(fileobj=stream)
        for member in tar:
            if member.isfile() and _SITTING.fullmatch(member.name):
                index["offsets"][member.name] = member.offset
            index["read_to"] = tar.offset
            if member.isfile() and _is_wanted(url, member.name, visit):
                yield _item(url, tar, member)
        # A tar that is cut between two members reads without an error.
        stream.seek(tar.offset)
        if stream.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise PhoneError("the tar ends early")
        index["is_whole"] = True


def _is_wanted(url: str, name: str, visit: Visit) -> bool:
    sitting = _SITTING.fullmatch(name)
    if not sitting or visit.is_settled(f"{url}#{name}"):
        return False
    return visit.scope.has_id(sitting["event"]) and visit.scope.has_date(date.fromisoformat(sitting["day"]))


def _item(url: str, tar: tarfile.TarFile, member: tarfile.TarInfo) -> Item:
    event = Path(member.name).stem
    return Item(
        origin=f"{url}#{member.name}",
        rights=RIGHTS,
        description=Description(language="it", style="interpreted", title=event, work=f"voxpopuli:{event}"),
        evidence=(
            Evidence(saw=f"{member.name} is in VoxPopuli, whose makers dedicate it under CC0 at {HOME}", where=url),
        ),
        fetch=partial(_extract, tar, member),
        seconds=member.size / BYTES_A_SECOND,
        size=member.size,
    )


def _extract(tar: tarfile.TarFile, member: tarfile.TarInfo, folder: Path) -> Path:
    try:
        return save_audio(tarfile.ExFileObject(tar, member), folder)
    except tarfile.TarError as error:
        raise PhoneError(f"its tar ends early: {error}") from error
