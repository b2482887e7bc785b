#include <Python.h>

void launch(float *values);

static PyObject *run(PyObject *, PyObject *)
{
    launch(nullptr);
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = {{"run", run, METH_NOARGS, nullptr}, {}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "tiny_ops", nullptr, -1, methods};

PyMODINIT_FUNC PyInit_tiny_ops()
{
    return PyModule_Create(&module);
}
