# Finds what the extension modules are built with: Python, NumPy and pybind11.

find_package(Python 3.11 REQUIRED
  COMPONENTS Interpreter Development.Module NumPy)
execute_process(COMMAND ${Python_EXECUTABLE} -m pybind11 --cmakedir
  OUTPUT_VARIABLE pybind11_hint OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(pybind11 3 CONFIG REQUIRED HINTS ${pybind11_hint})

einloom_link_headers(pybind11::pybind11_headers ${pybind11_INCLUDE_DIR})
einloom_link_headers(Python::NumPy ${Python_NumPy_INCLUDE_DIRS})
