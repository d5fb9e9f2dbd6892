sources += files('blas.cpp', 'cpu_quota.cpp', 'parallel.cpp', 'peel.cpp', 'simd.cpp')
