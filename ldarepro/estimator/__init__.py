"""Estimate the number of topics, k, from independent Gibbs chains. `search.py` is the entry point.

1. `deduplication.py` removes duplicates and boilerplate, which chains would otherwise agree on as topics.
2. `document_sample.py` draws a sample of a large corpus, which grows until two answers agree.
3. `counting/burstiness.py` tests whether LDA fits the corpus, which selects step 4 or step 5.
4. If it does, k has a true value. `counting/` fits too many topics, and counts those that match across chains.
5. If it does not, as with most real text, `comparison.py` runs chains at each k (`independent_chains.py`), and
   clusters the documents by their shares in all of them (`profiles.py`, `hierarchy.py`). `scoring_rule.py` scores each
   k by its gain on held-out documents (`held_out.py`) and by its clusters' silhouette. `strategy.py` says when the
   clusters are used.

The result is an `Estimate` (`estimate.py`). `consensus.py` turns a level into a model, `agreement.py` says how well its
chains agree, and `topics.py` infers documents' shares under it. `search_tasks.py` wraps the long computations.
"""
