"""The collapsed Gibbs sampler for LDA (Griffiths and Steyvers, 2004), for many chains at once.

The textbook update
-------------------
Every token has a topic. A *sweep* removes each token in turn from the counts. If it is word w in document d, it is
then assigned topic j with a probability proportional to the *weight*

    (n_jw + beta) * (n_dj + alpha_j) / (n_j + W * beta)

and added to the counts again. Here n_jw counts topic j's tokens of word w, n_dj its tokens in document d, and n_j all
of its tokens. W is the number of words. The kernel computes exactly this update.

The part after (n_jw + beta) does not depend on the word. We call it the topic's *factor*, and cache it: reassigning a
token changes only two factors. A weight then costs one addition and one multiplication.

Memory layout
-------------
A *batch* of chains, each with its own k, priors and random number generator, sweeps one corpus in lockstep. The batch
is divided into *groups* of 1, 4 or 8 chains: that number is its *width*. Each topic of each chain has a *slot*, an
index into every table. Within a group, topic j of chain c has slot j * width + c.

Eight topics of each of a group's chains form a *row*, which is one SIMD vector. So topic j is in row j // 8, and in
*lane* j % 8. If chains a and b had 10 and 12 topics, and formed a group, its slots would hold:

             lane 0   lane 1   lane 2   lane 3   lane 4   lane 5   lane 6   lane 7
    row 0    a0  b0   a1  b1   a2  b2   a3  b3   a4  b4   a5  b5   a6  b6   a7  b7
    row 1    a8  b8   a9  b9   .  b10   .  b11   .   .    .   .    .   .    .   .

A slot marked "." is padding: it has alpha = 0 and no tokens, so its weight is 0. `KernelState`, in `kernel/sweep.py`,
lists the tables. The large ones are `z`, which holds each token's slot in each chain, and n_jw, in which a word's
counts for all slots are contiguous. There is no table of n_dj: it is computed from `z` at the start of each document.

One draw
--------
1. `_accumulate_weights` adds each row's weights to the lanes' totals, and stores these running sums.
2. `select_lane` multiplies the sum of a chain's eight totals by a uniform number, and finds the lane that contains the
   product. The product's offset within that lane is the *target*.
3. `search_lane` finds the first row of that lane whose running sum exceeds the target: by a linear scan, or by
   bisection if there are many rows.

Why it is exact
---------------
Those steps are inverse transform sampling, with the topics in the order 0, 8, 16, ..., 1, 9, 17, ... The order does
not change any topic's probability. No weight is stale or skipped, and there is no rejection step. Counts are integers,
and each factor is recomputed from them, so errors cannot accumulate. What remains is rounding: weights are float32,
and a uniform number has 24 bits.

No sum combines two chains, and the order of every sum is explicit. So a chain's bits depend on its corpus, k, priors
and seed, and never on the other chains, the width, the threads or the CPU. The tests compare every draw with a plain
NumPy sampler's, and the chains with a posterior that is small enough to enumerate.

Why it is fast
--------------
Each draw depends on the previous one, so a single chain is bound by latency. The chains of a group share that latency,
and one group's counts are updated while the next group's draw is in progress. Eight chains therefore cost little more
than one.

The remaining cost is memory access. A word's counts take one, two or four bytes each, as few as its total allows, so
more of them fit in the CPU's cache. They are prefetched two tokens ahead.

Modules
-------
    fitting.py        `fit` and `fit_many`
    state.py          a chain's topic assignments, and the tables derived from them
    batches.py        assigns chains to groups and batches
    chains.py         builds a batch's kernel state, advances it, checkpoints it and reads it
    priors.py         learns alpha and beta
    kernel/
      sweep.py        the loop over documents and tokens, and `_accumulate_weights`
      sampling.py     `select_lane`, `search_lane` and the random numbers      These three generate LLVM
      counts.py       counts and factors                                       code, because numba has no
      simd.py         vector operations                                        vector type.
"""
