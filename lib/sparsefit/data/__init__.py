"""Reading tables, and the designs that present them to the solver."""
