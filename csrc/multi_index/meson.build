sources += files('join.cpp', 'pairs.cpp', 'peel.cpp', 'split.cpp', 'table.cpp', 'tables.cpp')
level_sources += files('match.cpp')
