"""Compiled code that minimises ``yy/2 - xy'b + b'Gb/2 + alpha * J(b)`` on a working set.

Cheap first-order steps find the pattern of the solution (its signs and, for SLOPE, its clusters).
On a fixed pattern the problem is quadratic, and a Newton step solves it exactly.
SLOPE with many clusters is quicker by splitting, which stops on the gap without that step.

Throughout, ``beta`` is updated in place together with ``image``, from which ``G @ beta`` is read,
and ``g = xy - G @ beta`` is the correlation of each column with the residual.
"""
