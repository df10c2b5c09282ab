"""The page that `--report` makes for each command. Nothing here is imported without it."""
