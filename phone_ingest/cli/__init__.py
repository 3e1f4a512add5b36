"""The command line: parsing and printing only. Commands import their work late, so that help is instant."""

import atexit
import gc
import logging
import os
import sys

from phone_ingest.memory import collect_seldom


def main() -> None:
    collect_seldom()
    atexit.register(gc.freeze)  # or Python spends a fifth of a second tidying what is about to vanish

    from typer import TyperException

    from phone_ingest.cli.app import app

    logging.basicConfig(format="%(message)s", handlers=[_ToCurrentStderr()])
    logging.getLogger("phone_ingest").setLevel(logging.DEBUG if os.environ.get("PHONE_INGEST_DEBUG") else logging.INFO)
    try:
        sys.exit(app(sys.argv[1:] or ["--help"], prog_name="phone-ingest", standalone_mode=False))
    except TyperException as error:
        print("phone-ingest:", *error.format_message().split(), "(see --help)", file=sys.stderr)
        sys.exit(2)
    except Exception as error:
        from phone_ingest.errors import PhoneError, one_line

        if not isinstance(error, PhoneError | OSError | UnicodeEncodeError) or os.environ.get("PHONE_INGEST_DEBUG"):
            raise
        advice = (
            "; try `phone-ingest verify --repair`" if isinstance(error, PhoneError) and error.may_be_repaired else ""
        )
        sys.exit(f"phone-ingest: {one_line(error)}{advice}")


class _ToCurrentStderr(logging.Handler):
    """A progress bar replaces `sys.stderr` while it runs, to keep messages above itself."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr)
