"""Each rule is a function in a module of its own, or a row in its folder's `rows.py`.

A rule says what is wrong with one object, and since when.
"""
