"""The steps that every driver calls: plain functions over a store and its recordings."""
