"""The steps that several methods share."""
