"""Learning what each road costs at each time of the week."""
