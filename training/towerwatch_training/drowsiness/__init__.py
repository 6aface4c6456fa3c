"""Fits and validates the drowsiness model on tables of blinks."""
