"""Kubernetes objects to facts. Each shape names only the fields that detection needs; the decoder skips the rest.

A shape is tagged by `kind`, and also decodes the items of a list, which have none.
"""
