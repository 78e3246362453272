"""Episodes and problems put into words once, for the terminal and the report to draw alike."""
