"""Files to columns and back.

bytes (`source`) -> grid of text cells (`delimited`) -> named columns (`layout`, `arff`) ->
points for a method (`prepare`) -> labeled file (`write`). Cells stay text throughout, so
that the output can repeat them as typed.
"""
