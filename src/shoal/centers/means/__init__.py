"""The parts of k-means and k-medians. `lloyd` is the loop that ties them together."""
