"""From cells to values: which column is which, and the numbers, times and shapes that they hold."""
