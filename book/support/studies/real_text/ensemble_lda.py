"""Train gensim's EnsembleLda on counts.npz, and write fitted-N.npz for each clustering. It runs in the peers' Python.

Its argument is a JSON list of num_topics, the number of fits, their passes and chunksize, and the options of each
call to `recluster`.
"""

import json
import sys
import time

import numpy as np
from gensim.matutils import Sparse2Corpus
from gensim.models import EnsembleLda
from scipy import sparse

num_topics, model_count, passes, chunk_size, clusterings = json.loads(sys.argv[1])
counts = sparse.csr_matrix(sparse.load_npz("counts.npz"))
corpus = list(Sparse2Corpus(counts, documents_columns=False))
order = np.random.RandomState(0).permutation(len(corpus))  # It learns online, and files are often sorted by subject.

start_time = time.process_time()
ensemble = EnsembleLda(
    "lda",
    model_count,
    random_state=1,
    corpus=[corpus[d] for d in order],
    id2word={word: str(word) for word in range(counts.shape[1])},
    num_topics=num_topics,
    chunksize=chunk_size,
    passes=passes,
    eval_every=None,
)
training_seconds = time.process_time() - start_time

for index, options in enumerate(clusterings):
    start_time = time.process_time()
    ensemble.recluster(**options)
    phi = ensemble.get_topics()
    if len(phi) < 2:
        phi, dominant_topics = np.asarray(counts.sum(axis=0) / counts.sum()), np.zeros(len(corpus), int)
    else:
        dominant_topics = ensemble.inference(corpus)[0].argmax(axis=1)
    seconds = training_seconds + time.process_time() - start_time
    np.savez(f"fitted-{index}.npz", phi=phi, dominant_topics=dominant_topics, seconds=seconds)
