"""Settings for nbval."""

import os

# The fit that happens to compile the solver is slow enough to draw a progress bar.
os.environ["TQDM_DISABLE"] = "1"
