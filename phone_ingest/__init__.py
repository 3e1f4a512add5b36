"""Builds Phoné, an open corpus of spoken Italian. `phone_ingest.load` streams its releases."""

from typing import TYPE_CHECKING

__all__ = ["load"]

if TYPE_CHECKING:
    from phone_ingest.reader.loading import load
else:

    def __getattr__(name):
        # On demand, since the reader's imports would slow every command.
        if name != "load":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from phone_ingest.reader.loading import load

        return load
