"""What each stage's JSON summary holds. docs/results.md says what the fields mean.

A field with a default is absent from the files of earlier releases, or from runs that lack it.
"""
