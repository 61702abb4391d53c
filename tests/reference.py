"""Slow, direct reference implementations of the library's optimised code."""

import itertools
import math
from collections import Counter

import numpy as np
from scipy.special import gammaln

from ldarepro.seeds import create_rng


def list_tokens(counts):
    return [(d, w) for d, row in enumerate(counts) for w, n in enumerate(row) for _ in range(n)]


def build_count_tables(counts, z, k):
    doc_topic, topic_word = np.zeros((len(counts), k), int), np.zeros((k, len(counts[0])), int)
    for (d, w), j in zip(list_tokens(counts), z, strict=True):
        doc_topic[d, j] += 1
        topic_word[j, w] += 1
    return doc_topic, topic_word


def generate_xoshiro128pp(state):
    def rotate_left(x, bits):
        return (x << bits | x >> (32 - bits)) % 2**32

    s = [int(word) for word in state]
    while True:
        yield (rotate_left((s[0] + s[3]) % 2**32, 7) + s[0]) % 2**32
        t = (s[1] << 9) % 2**32
        s[2] ^= s[0]
        s[3] ^= s[1]
        s[1] ^= s[2]
        s[0] ^= s[3]
        s[2] ^= t
        s[3] = rotate_left(s[3], 11)


def run_gibbs(counts, k, alpha, beta, sweeps, seed, remove_token=True):
    """Yield z after each sweep of textbook collapsed Gibbs in float64, with the kernel's RNG and topic order."""
    rng, tokens = create_rng("chain", seed, k), list_tokens(counts)
    bits = generate_xoshiro128pp(rng.randint(1, 2**32, 4, dtype=np.uint32))
    z = rng.randint(k, size=len(tokens), dtype=np.uint32)
    doc_topic, topic_word = build_count_tables(counts, z, k)
    order, betas = sorted(range(k), key=lambda j: (j % 8, j)), np.broadcast_to(beta, len(counts[0]))
    for _ in range(sweeps):
        for i, (d, w) in enumerate(tokens):
            removed = np.eye(k, dtype=int)[z[i]] * remove_token
            weights = (topic_word[:, w] - removed + betas[w]) * (doc_topic[d] - removed + alpha)
            weights /= topic_word.sum(axis=1) - removed + betas.sum()
            running_sums = np.cumsum(weights[order])
            new_topic = order[np.searchsorted(running_sums, (next(bits) >> 8) / 2**24 * running_sums[-1], side="right")]
            for j, delta in ((z[i], -1), (new_topic, 1)):
                doc_topic[d, j] += delta
                topic_word[j, w] += delta
            z[i] = new_topic
        yield z.copy()


def compute_log_dirichlet_multinomial(table, prior):
    prior = np.broadcast_to(prior, table.shape[1])
    cell_terms = gammaln(table + prior) - gammaln(prior)
    return cell_terms.sum() - (gammaln(table.sum(axis=1) + prior.sum()) - gammaln(prior.sum())).sum()


def enumerate_posterior(counts, k, alpha, beta):
    """Return p(z | w) for every z, in the order of itertools.product."""
    log_joints = []
    for z in itertools.product(range(k), repeat=len(list_tokens(counts))):
        doc_topic, topic_word = build_count_tables(counts, z, k)
        log_prior = compute_log_dirichlet_multinomial(doc_topic, alpha)
        log_joints.append(log_prior + compute_log_dirichlet_multinomial(topic_word, beta))
    return np.exp(log_joints) / np.exp(log_joints).sum()


def compute_confusion_matrix(counts, theta, phi, tempered=False):
    """Evaluate the paper's formulas as printed, with plain products."""
    docs = [[w for w, n in enumerate(row) for _ in range(n)] for row in counts]
    pi = np.array([math.prod(theta[d] @ phi[:, w] for w in doc) ** (1 / len(doc)) for d, doc in enumerate(docs)])
    pi /= pi.sum()
    topic = pi @ theta
    topic_given_word = phi * topic[:, None] / (topic @ phi)
    matrix = np.zeros((len(docs), len(docs)))
    for d, doc in enumerate(docs):
        q = topic_given_word[:, doc].prod(axis=1) ** (1 / len(doc) if tempered else 1)
        for i in range(len(docs)):
            matrix[i, d] = sum(pi[i] * theta[i] / topic * q / q.sum())
    return matrix


def compute_npmi(phi, counts):
    present = np.asarray(counts)[np.sum(counts, axis=1) > 0] > 0
    values = []
    for row in phi:
        top_words = sorted(range(len(row)), key=lambda w: -row[w])[:10]
        for a, b in itertools.combinations(top_words, 2):
            joint = np.mean(present[:, a] & present[:, b])
            if joint in (0, 1):
                values.append(2 * joint - 1)
            else:
                values.append(math.log(joint / present[:, a].mean() / present[:, b].mean()) / -math.log(joint))
    return np.mean(values)


def compute_adjusted_mutual_information(a, b):
    """Return the AMI of labelings `a` and `b`, with the exact expectation under the hypergeometric distribution."""
    n, sizes_a, sizes_b = len(a), Counter(a), Counter(b)

    def compute_term(joint, x, y):
        return joint / n * math.log(n * joint / (x * y))

    contingency = Counter(zip(a, b, strict=True))
    mutual_information = sum(compute_term(joint, sizes_a[i], sizes_b[j]) for (i, j), joint in contingency.items())
    expected = sum(
        compute_term(joint, x, y) * math.comb(x, joint) * math.comb(n - x, y - joint) / math.comb(n, y)
        for x, y in itertools.product(sizes_a.values(), sizes_b.values())
        for joint in range(1, min(x, y) + 1)
    )
    mean_entropy = -sum(size / n * math.log(size / n) for size in [*sizes_a.values(), *sizes_b.values()]) / 2
    return (mutual_information - expected) / (mean_entropy - expected)
