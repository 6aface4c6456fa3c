"""From the shape of a person's blinks to how drowsy they are. See docs/drowsiness.md."""
