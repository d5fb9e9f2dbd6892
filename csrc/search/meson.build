sources += files(
  'build.cpp',
  'cell_search.cpp',
  'cells.cpp',
  'choice.cpp',
  'links.cpp',
  'peel.cpp',
  'placed_query.cpp',
  'postings.cpp',
  'query.cpp',
  'searcher.cpp',
)
level_sources += files('code_kernels.cpp', 'distance_kernels.cpp')
