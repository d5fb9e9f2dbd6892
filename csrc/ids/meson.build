sources += files('id_table.cpp', 'selection.cpp')
