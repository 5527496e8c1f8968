einloom_tablegen(LoomDialect.h.inc LoomOps.td -gen-dialect-decls)
einloom_tablegen(LoomDialect.cpp.inc LoomOps.td -gen-dialect-defs)
einloom_tablegen(LoomEnums.h.inc LoomOps.td -gen-enum-decls)
einloom_tablegen(LoomEnums.cpp.inc LoomOps.td -gen-enum-defs)
einloom_tablegen(LoomOps.h.inc LoomOps.td -gen-op-decls)
einloom_tablegen(LoomOps.cpp.inc LoomOps.td -gen-op-defs)
einloom_compiler_library(einloom_loom Loom.cpp
  LoomDialect.h.inc LoomDialect.cpp.inc LoomEnums.h.inc LoomEnums.cpp.inc
  LoomOps.h.inc LoomOps.cpp.inc)
