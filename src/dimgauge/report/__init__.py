"""Wording, tables and figures for results, and their layout in a terminal or a page."""
