"""The eye-state classifier (ES-DFNN)."""
