"""The steps of `shoal markets`, `suggest` and `expand`."""
