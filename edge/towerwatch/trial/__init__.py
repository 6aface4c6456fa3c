"""Weeks of recordings as one answer. See docs/field-trial.md."""
