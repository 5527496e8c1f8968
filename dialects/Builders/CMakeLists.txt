einloom_compiler_library(einloom_builders
  ContractionOrder.cpp
  Contractions.cpp
  ElementTypes.cpp
  Equation.cpp
  Programs.cpp
  Scalars.cpp)
