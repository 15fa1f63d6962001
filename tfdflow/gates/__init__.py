"""Running gates, the pass cache and the layer lint."""
