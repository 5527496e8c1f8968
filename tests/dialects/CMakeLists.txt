find_program(LLVM_CONFIG NAMES llvm-config-22 llvm-config REQUIRED)
execute_process(COMMAND ${LLVM_CONFIG} --bindir
  OUTPUT_VARIABLE llvm_tools OUTPUT_STRIP_TRAILING_WHITESPACE)

# What lit reads first, to find the tools and then the tests.
file(GENERATE OUTPUT lit.site.cfg.py CONTENT "\
config.tool_folders = [r'''$<TARGET_FILE_DIR:einloom-opt>''', r'''${llvm_tools}''']
config.test_exec_root = r'''${CMAKE_CURRENT_BINARY_DIR}'''
lit_config.load_config(config, r'''${CMAKE_CURRENT_SOURCE_DIR}/lit.cfg.py''')
")
