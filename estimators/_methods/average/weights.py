import numpy as np
def log_weight(mode): return mode.log_evidence
def bold_weights(modes):
    w=np.array([log_weight(m) for m in modes]); w=np.exp(w-np.logaddexp.reduce(w)); w=np.maximum(w-.003,0); return w/w.sum()
cautious_weights=bold_weights
