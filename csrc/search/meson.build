sources += files(
  'build.cpp',
  'cell_search.cpp',
  'cells.cpp',
  'links.cpp',
  'placed_query.cpp',
  'postings.cpp',
  'query.cpp',
  'searcher.cpp',
)
level_sources += files('code_kernels.cpp', 'distance_kernels.cpp')
