"""Turns Kubernetes objects into facts.

Each schema names only the fields that detection needs; the decoder skips the rest.

A schema is tagged by `kind`, and also decodes the items of a list, which have none.
"""
