"""Each method's textbook definition, as plainly as it can be written."""
