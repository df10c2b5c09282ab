"""Files to columns and back.

bytes (`source`) -> grid of cells (`read`, with a module for each format) -> named columns
(`layout`) -> points for a method (`prepare`) -> labeled file (`write`). Cells keep the form they
came in, text or typed, so that the output can repeat them.
"""
