"""The report: one HTML file that works offline. `content` is what it says, `render` writes it."""
