"""Shards, their metadata, and the manifests that make them a release."""
