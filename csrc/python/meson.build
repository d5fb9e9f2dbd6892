add_languages('cython', native: false)
python = import('python').find_installation(pure: false)

python.extension_module(
  '_core',
  files(
    'module.cpp',
    'gil.cpp',
    'hamming.cpp',
    'hsd.cpp',
    'index.cpp',
    'linear.cpp',
    'manifold.cpp',
    'metrics.cpp',
    'neighbors.cpp',
    'paths.cpp',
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
