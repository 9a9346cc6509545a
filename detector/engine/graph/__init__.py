"""How objects relate: the rows that declare it, and the index that is derived from them."""
