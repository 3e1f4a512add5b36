"""Renders the templates, which the report and the desk share. Whatever they are given stays text."""

from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from phone_ingest.errors import counted
from phone_ingest.pipeline.status import Accounts
from phone_ingest.records import Area, now
from phone_ingest.settings import Settings
from phone_ingest.steward.overview import overview
from phone_ingest.store.store import Store
from phone_ingest.timeline import RATE


def duration(hours: float) -> str:
    """
    >>> [duration(hours) for hours in (0.002, 0.5, 2.25, 1234.5)]
    ['7 s', '30 min', '2.2 h', '1,234 h']
    """
    if hours < 1 / 30:
        return f"{hours * 3600:.0f} s"
    return f"{hours * 60:.0f} min" if hours < 1 else f"{hours:,.{int(hours < 100)}f} h"


def position(sample: int) -> str:
    """
    >>> position(16_000 * 75), position(16_000 * 3_725)
    ('1:15', '1:02:05')
    """
    minutes, seconds = divmod(sample // RATE, 60)
    return f"{minutes // 60}:{minutes % 60:02d}:{seconds:02d}" if minutes >= 60 else f"{minutes}:{seconds:02d}"


_templates = Environment(
    loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
_templates.globals |= {"Area": Area, "now": now}
_templates.filters |= {
    "counted": counted,
    "duration": duration,
    "lasting": lambda count: duration(count / RATE / 3600),
    "position": position,
    "share_of": lambda part, whole: f"{100 * min(1, part / whole) if whole else 0:.3f}%",
    "spaced": lambda name: name.replace("_", " "),
}


def render(template: str, **values: object) -> bytes:
    return _templates.get_template(f"{template}.html").render(values).encode(errors="replace")


def write_report(store: Store, settings: Settings, out: Path) -> None:
    """It has sums alone, and names no recording, so it can be passed on."""
    out.write_bytes(render("overview", desk=None, overview=overview(store, Accounts(store), settings.goal_hours)))
