"""Many consoles at once: watching them, and simulating them."""
