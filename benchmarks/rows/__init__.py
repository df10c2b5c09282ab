"""Each module here lists its races as `ROWS`, and imports a peer only inside its function."""
