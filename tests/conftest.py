import os

# Tests already run side by side; a second pool inside NumPy only competes.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
