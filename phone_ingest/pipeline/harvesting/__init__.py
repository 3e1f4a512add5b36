"""Bringing what sources offer into the store."""
