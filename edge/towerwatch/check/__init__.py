"""The installer's self-check: a site file beforehand, then each box."""
