sources += files('distances.cpp', 'jaccard.cpp', 'jaccard_radius.cpp', 'scan.cpp', 'select.cpp')
level_sources += files('row_kernels.cpp', 'tile_kernels.cpp')
