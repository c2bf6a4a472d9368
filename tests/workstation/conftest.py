import os

# Before torch is imported. Its threads wait for one another at every layer, which on cores that the
# other tests share makes these small networks several times slower.
os.environ.setdefault("OMP_NUM_THREADS", "1")
