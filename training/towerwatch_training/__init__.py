"""Data sets, PyTorch models, validation protocols and reports."""
