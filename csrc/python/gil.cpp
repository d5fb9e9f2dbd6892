#include "python/gil.h"

#include <pthread.h>
#include <pybind11/pybind11.h>
#include <unistd.h>

namespace bitfold::python {
namespace {

thread_local PyThreadState* saved_state;

void sleep_for_good(void*) {
  for (;;) pause();
}

// `step` must not throw. Inlined into a noexcept function, this would lose its handler.
template <typename Step>
__attribute__((noinline)) void sleep_if_ended(Step step) {
  pthread_cleanup_push(sleep_for_good, nullptr);
  step();
  pthread_cleanup_pop(0);
}

void release_gil() { saved_state = PyEval_SaveThread(); }

void acquire_gil() {
  sleep_if_ended([] { PyEval_RestoreThread(saved_state); });
}

// Leaves a Python exception set if the work is to stop.
void report(double done) {
  PyObject* hook;
  if (PyErr_CheckSignals() != 0 || PyContextVar_Get(progress_hook(), nullptr, &hook) != 0) return;
  if (hook != Py_None) Py_XDECREF(PyObject_CallFunction(hook, "d", done));
  Py_DECREF(hook);
}

}  // namespace

WithoutGil::WithoutGil() { release_gil(); }
WithoutGil::~WithoutGil() { acquire_gil(); }

PyObject* progress_hook() {
  static PyObject* const variable = PyContextVar_New("progress_hook", Py_None);
  return variable;
}

void poll_python(double done) {
  struct WithGil {
    WithGil() { acquire_gil(); }
    ~WithGil() { release_gil(); }
  } const held;
  sleep_if_ended([&] { report(done); });  // Python code gives up the GIL now and then.
  if (PyErr_Occurred()) throw pybind11::error_already_set();
}

}  // namespace bitfold::python
