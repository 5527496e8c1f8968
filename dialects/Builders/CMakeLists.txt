einloom_compiler_library(einloom_builders
  CheckedOps.cpp
  Constants.cpp
  ContractionOrder.cpp
  Contractions.cpp
  ElementTypes.cpp
  Equation.cpp
  NamedOps.cpp
  Programs.cpp
  Scalars.cpp)
target_link_libraries(einloom_builders PUBLIC DLPack::DLPack)
