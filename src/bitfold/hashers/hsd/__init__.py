"""Hashing on structured data."""
