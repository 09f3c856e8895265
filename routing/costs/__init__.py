"""What a road costs at a moment: the usual week, and an overlay on it."""
