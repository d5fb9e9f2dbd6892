add_languages('cython', native: false)
python = import('python').find_installation(pure: false)

python.extension_module(
  '_core',
  files(
    'module.cpp',
    'gil.cpp',
    'hamming.cpp',
    'hsd.cpp',
    'ids.cpp',
    'linear.cpp',
    'manifold.cpp',
    'memory.cpp',
    'metrics.cpp',
    'multi_index.cpp',
    'neighbors.cpp',
    'paths.cpp',
    'search.cpp',
    'search_arrays.cpp',
  ),
  cpp_args: '-DBITFOLD_VERSION="@0@"'.format(meson.project_version()),
  include_directories: private_headers,
  dependencies: [dependency('pybind11'), bitfold_dep],
  # Bindings hold no hot loops, and pybind11 is slow to compile.
  override_options: ['optimization=1'],
  subdir: 'bitfold',
  install: true,
)

python.extension_module(
  '_blas',
  '_blas.pyx',
  include_directories: private_headers,
  override_options: ['cython_language=cpp', 'optimization=1'],
  subdir: 'bitfold',
  install: true,
)
