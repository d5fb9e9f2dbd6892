sources += files('blas.cpp', 'cpu_quota.cpp', 'parallel.cpp', 'simd.cpp')
