"""Element types, limits and layouts, which every layer shares."""
