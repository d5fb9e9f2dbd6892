// Giving up the GIL and taking it back, safely even while the interpreter exits.
//
// Before Python 3.14, a daemon thread that then asks for the GIL is ended by pthread_exit. That
// would abort in a destructor, or free a stack that workers still read. Here such a thread sleeps
// until the process ends, as it does from 3.14 on.
#pragma once

#include <Python.h>

namespace bitfold::python {

// Use this in place of pybind11's gil_scoped_release.
class WithoutGil {
 public:
  WithoutGil();
  ~WithoutGil();
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
};

// The ContextVar that holds None, or a callable that takes the share of work done.
PyObject* progress_hook();

// Inside WithoutGil, on its thread: lets Python handle Ctrl-C, and calls the progress hook.
void poll_python(double done);

}  // namespace bitfold::python
