sources += files(
  'batch_scan.cpp',
  'build.cpp',
  'cell_search.cpp',
  'cells.cpp',
  'choice.cpp',
  'contenders.cpp',
  'links.cpp',
  'peel.cpp',
  'placed_query.cpp',
  'postings.cpp',
  'query.cpp',
  'scan_ahead.cpp',
  'searcher.cpp',
)
level_sources += files('code_kernels.cpp', 'distance_kernels.cpp')
