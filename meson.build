project(
  'bitfold',
  'cpp',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=1.3',
  default_options: [
    'cpp_std=c++17',
    'buildtype=release',
    'b_ndebug=if-release',
    'warning_level=2',
    'default_library=static',
  ],
)

# A build makes the Python package, or else a library for C: to install, or for a parent project.
for_python = get_option('python') and not meson.is_subproject()
install_library = not get_option('python') and not meson.is_subproject()

subdir('csrc')

if for_python
  subdir('csrc/python')
  install_subdir(
    'src/bitfold',
    install_dir: python.get_install_dir(),
    exclude_directories: ['__pycache__'],
  )
  install_subdir('csrc/include', install_dir: python.get_install_dir() / 'bitfold')
endif

if get_option('native_tests')
  subdir('tests/native')
endif
