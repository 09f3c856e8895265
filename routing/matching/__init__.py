"""Map matching: which roads a GPS trace or a drawn line follows."""
