"""The support desk: Usher's pages in Django's admin.

They work in the stock admin, and take on unfold's look where that is installed.
"""
