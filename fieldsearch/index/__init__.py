"""Finding the best rows for a query: three candidate finders, and the choice between them."""
