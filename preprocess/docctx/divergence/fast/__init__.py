"""The parallel/non-parallel classifier of Munteanu and Marcu (2005), which is the baseline of Vyas et al. (2018)."""
