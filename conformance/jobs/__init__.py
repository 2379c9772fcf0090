"""Work units, and the processes or clusters that carry them out."""
