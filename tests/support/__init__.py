"""Helpers and data that the tests and bench/ share."""
