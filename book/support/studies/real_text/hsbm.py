"""Fit hSBM to edges.npy, and write each level's groups of documents to levels.npy. It runs in the peers' Python."""

import graph_tool.all as graph_tool
import numpy as np

graph_tool.openmp_set_num_threads(1)
graph_tool.seed_rng(1)
np.random.seed(1)

edges = np.load("edges.npy")  # document, word, count
n_docs = edges[0].max() + 1
graph = graph_tool.Graph(directed=False)
weights = graph.new_edge_property("int")
graph.add_edge_list(edges.T, eprops=[weights])
is_word = graph.new_vertex_property("int", vals=np.arange(graph.num_vertices()) >= n_docs)

state = graph_tool.minimize_nested_blockmodel_dl(
    graph, state_args={"clabel": is_word, "pclabel": is_word, "eweight": weights}
)
levels = [state.project_partition(level, 0) for level in range(len(state.get_levels()))]
np.save("levels.npy", [level.a[:n_docs] for level in levels])
