"""The supervisor's board: every console on one web page, with its history."""
