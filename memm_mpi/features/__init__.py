"""From sentences to numbers.

A sentence becomes *columns* of symbols: its characters, their classes, and so on. A *template*
picks symbols around a position, and what it picks is its *value* there. Templates that are shifts
of one another share a *table*, with one *row* for each value and one *cell* in the row for each
template. A cell holds a weight for each tag.
"""
