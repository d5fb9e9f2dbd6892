sources += files('distances.cpp', 'jaccard.cpp', 'jaccard_radius.cpp', 'scan.cpp', 'select.cpp', 'weighted.cpp')
level_sources += files('row_kernels.cpp', 'tile_kernels.cpp', 'weighted_kernels.cpp')
