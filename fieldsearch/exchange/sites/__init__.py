"""Tables of sites: reading them, and giving their rows to the collection's folders."""
