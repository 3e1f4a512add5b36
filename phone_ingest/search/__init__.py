"""Keyword search: the words of a recording, how a query matches them, and how well it does."""
