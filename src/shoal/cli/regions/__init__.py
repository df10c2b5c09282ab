"""The steps of `shoal regions`."""
