"""Deriving calls, and the verdicts on their writes, from requests and answers as they were sent.

What comes in is not masked. Only events leave this package, and their text is masked.
"""
