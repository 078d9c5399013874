"""How `SlopeSelector` finds groups of features. `analysis` calls the other modules in turn."""
