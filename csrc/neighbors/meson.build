sources += files(
  'blocks.cpp',
  'cells.cpp',
  'collector.cpp',
  'crowds.cpp',
  'impact_lists.cpp',
  'kmeans.cpp',
  'knn.cpp',
  'scanner.cpp',
  'sketch.cpp',
  'sparse.cpp',
  'sparse_approximate.cpp',
  'subspace.cpp',
  'tree.cpp',
)
level_sources += files('kernels.cpp')
