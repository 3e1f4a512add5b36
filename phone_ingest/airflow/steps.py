"""What every task's step begins with."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException

from phone_ingest.airflow.connection import connect
from phone_ingest.errors import PhoneError, Transient
from phone_ingest.pipeline.maintaining.backup import check_is_not_lost
from phone_ingest.settings import Settings
from phone_ingest.store.store import NoStore, Store

Params = Mapping[str, Any]


@contextmanager
def connected() -> Iterator[tuple[str, Settings]]:
    """An error that another try cannot mend fails the task at once."""
    try:
        url, settings = connect()
        check_is_not_lost(url, settings)
        yield url, settings
    except Transient:
        raise
    except NoStore as error:
        raise AirflowSkipException(str(error)) from None
    except PhoneError as error:
        raise AirflowFailException(str(error)) from None


@contextmanager
def opened() -> Iterator[tuple[Store, Settings]]:
    with connected() as (url, settings):
        yield Store(url), settings


def listed(params: Params, name: str) -> list[str]:
    """A form's lines, as people type them."""
    return [entry.strip() for entry in params.get(name) or () if entry.strip()]


def approver(response: Params | None) -> str:
    """Marking the approval's task as a success is no approval."""
    if not response or response["chosen_options"] != ["Approve"]:
        raise PhoneError("nobody has approved it: clear the approval task, and answer it")
    # People can change their names, and two can share one.
    return "{name} (account {id})".format(**response["responded_by_user"])


def quoted(text: object) -> str:
    r"""As Markdown that shows it and does nothing else.

    >>> quoted("![a](http://b)\n`c`")
    "`![a](http://b) 'c'`"
    """
    return "`" + re.sub(r"\s+", " ", str(text)).replace("`", "'") + "`"
