"""The benchmark behind scripts/bench: exports models, checks their outputs, and times xgr beside its peers."""
