# Each folder adds to these: `sources` are compiled once, `level_sources` once per instruction set.
sources = []
level_sources = []
areas = ['core', 'hamming', 'paths', 'neighbors', 'hsd', 'capi']
if not meson.is_subproject()
  # The C table does not reach these.
  areas += ['linear', 'manifold', 'metrics', 'ids', 'multi_index', 'search']
endif
foreach area : areas
  subdir(area)
endforeach

levels = {'scalar': []}
if host_machine.cpu_family() == 'x86_64'
  avx2 = ['-mavx2', '-mfma', '-mpopcnt', '-mbmi', '-mbmi2']
  avx512 = []
  foreach extension : ['f', 'bw', 'dq', 'vl', 'vbmi', 'vnni', 'bitalg', 'vpopcntdq']
    avx512 += '-mavx512' + extension
  endforeach
  if get_option('emulate_avx512')
    avx512 = ['-Wno-psabi', '-isystem', meson.project_source_root() / 'tests/native/emulated_avx512']
    add_project_arguments('-DBITFOLD_EMULATED', language: 'cpp')
  endif
  levels += {'avx2': avx2, 'avx512': avx2 + avx512}
elif host_machine.cpu_family() == 'aarch64'
  levels += {'neon': []}
endif

private_headers = include_directories('.', 'include')
threads = dependency('threads')

level_flags = ['-ffp-contract=fast']
if 'undefined' in get_option('b_sanitize')
  # This check takes vectors apart lane by lane, which slows the kernels severely.
  level_flags += '-fno-sanitize=signed-integer-overflow'
endif

level_libraries = []
foreach level, flags : levels
  level_libraries += static_library(
    'bitfold_' + level,
    level_sources,
    cpp_args: flags + level_flags + ['-DBITFOLD_LEVEL=' + level, '-DBITFOLD_' + level.to_upper()],
    include_directories: private_headers,
    gnu_symbol_visibility: 'hidden',
  )
endforeach

kernels = build_target(
  'bitfold',
  sources,
  cpp_args: '-DBITFOLD_LINKED',
  link_whole: level_libraries,
  include_directories: private_headers,
  dependencies: threads,
  gnu_symbol_visibility: 'hidden',
  target_type: install_library ? 'library' : 'static_library',
  install: install_library,
)

if install_library
  install_headers('include/bitfold/bitfold.h', subdir: 'bitfold')
  # A C compiler does not link the C++ runtime by itself.
  uses_libcxx = meson.get_compiler('cpp').get_define('_LIBCPP_VERSION', prefix: '#include <cstddef>')
  import('pkgconfig').generate(
    kernels,
    description: 'Hamming search, nearest neighbours and shortest paths',
    libraries: [uses_libcxx == '' ? '-lstdc++' : '-lc++', '-lm'],
    extra_cflags: '-DBITFOLD_LINKED',
  )
endif

bitfold_dep = declare_dependency(
  link_with: kernels,
  include_directories: 'include',
  compile_args: '-DBITFOLD_LINKED',
  dependencies: threads,
)
meson.override_dependency('bitfold', bitfold_dep)
