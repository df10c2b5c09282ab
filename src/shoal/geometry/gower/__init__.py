"""Gower's distance for tables of numbers and categories, as R's `daisy` computes it.

It is the weighted mean, over the columns that both rows fill, of a difference from 0 to 1.
Gower (1971), "A general coefficient of similarity and some of its properties".
"""
