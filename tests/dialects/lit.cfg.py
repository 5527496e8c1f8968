"""Tests of the compiler's IR and assembly. Run lit on this folder's twin in the build tree."""

import os

import lit.formats

config.name = "einloom"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir"]
config.test_source_root = os.path.dirname(__file__)
config.environment["PATH"] = os.pathsep.join([*config.tool_folders, os.environ["PATH"]])
# Makes einloom-compile verify the IR after every pass, as einloom-opt does.
config.environment["_EINLOOM_VERIFY"] = "1"
