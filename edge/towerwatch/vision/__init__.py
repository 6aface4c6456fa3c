"""Camera frames to eye readings: face, tracking, eye crops and the DFNN."""
