"""Coverage of the default 95% intervals, on designs drawn at random and on named hard cases.

One design can be run alone::

    from benchmarks.coverage.designs import draw_design
    from benchmarks.coverage.runner import run_design

    run_design(draw_design(seed=0, index=7), draws=100, quick=True)
"""
