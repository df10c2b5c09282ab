"""Input checks, distances and neighbor searches. Methods reach them through `space.Space`."""
