"""EEG and gaze samples to signal quality and windows of features."""
