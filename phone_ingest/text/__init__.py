"""Transcripts: reading them, writing Italian as it is spoken, and finding speech in a text."""
