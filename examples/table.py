"""
Clusters in a table
===================

Group 1,797 handwritten digits by their 64 pixels, with no parameter.
"""

from sklearn.datasets import load_digits

import modeseek as ms

table, digits = load_digits(return_X_y=True)
model = ms.ModeClustering().fit(table)
agreement = ms.metrics.adjusted_rand_index(digits, model.labels_)
print(f"{model.n_clusters_} clusters, with an adjusted Rand index of {agreement:.2f}")
ms.io.write_figure("table.jpg", ms.draw.plot_clusters(table, model.labels_, model.cluster_centers_))
