"""Region discovery: contiguous areas in which a value is unusual."""
