"""Keyword search over a store."""
