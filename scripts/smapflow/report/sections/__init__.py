"""A module and a template for each stage, named as the stage is.

The module has `FIGURES`, whose docstrings are their captions, and `context`, which gives the
template its values. The template has the macros `answer`, `body`, `record` and `methods`.
A value named `view` goes to templates/views.js, which draws the interactive figures.
"""
