"""The steps of `shoal cocluster`."""
