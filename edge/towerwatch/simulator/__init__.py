"""A scripted shift as a camera, a headset and glasses would see it."""
