"""Today's traffic, as overlays: from the last trips, and from a feed of speeds."""
