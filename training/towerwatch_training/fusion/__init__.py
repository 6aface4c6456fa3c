"""The EEG and gaze classifier (GEEF-Net)."""
