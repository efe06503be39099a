"""The search page: the query, filters, map, histograms and Refine."""
