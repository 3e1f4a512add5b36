"""Checking, mending, tidying and backing up a store."""
