"""Bytes to text, for every file that a person may have saved."""


def decode_text(data: bytes) -> str:
    """By its byte-order mark, or else UTF-8 if it is valid, or else Windows-1252. Lines end in \\n."""
    from bs4 import UnicodeDammit  # slow to import, and most commands read no text

    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252", "latin-1"]).unicode_markup or ""
    return text.replace("\r\n", "\n").replace("\r", "\n")
