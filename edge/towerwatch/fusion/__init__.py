"""GEEF-Net on the box: a window of features to a fatigue probability."""
