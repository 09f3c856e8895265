"""Reading and writing tables, whatever holds them. Nothing here knows what a column means."""
