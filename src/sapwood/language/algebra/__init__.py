"""The machinery of `simplify`.

A formula is read into sums of products of powers of atoms (`atoms`, `terms`), in which like terms
and powers collect by themselves. `functions` holds the identities that always help. The moves in
`sums` and `products` only sometimes do, so each is kept if `layout` then writes a cheaper tree.
"""
