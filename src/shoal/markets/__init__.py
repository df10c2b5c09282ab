"""Markets in a sponsored-search log: advertisers and keywords that belong together.

Advertisers are side 0 and keywords side 1. Most of the work is the same from either side.
"""
