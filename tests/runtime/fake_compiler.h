// A fixture whose compiler is a shell script.
#ifndef EINLOOM_TESTS_RUNTIME_FAKE_COMPILER_H
#define EINLOOM_TESTS_RUNTIME_FAKE_COMPILER_H

#include "tests/runtime/modules.h"

namespace einloom::test {

class WithFakeCompiler : public InFolder {
protected:
  WithFakeCompiler() {
    settings.compiler = folder / "compiler";
    settings.cacheDirectory = cache;
    settings.environment = {"PATH=/usr/bin:/bin", "FOLDER=" + folder.string()};
    writeFile(folder / "module", moduleFile({{}}, "\x15"));
    setScript("cat module");
  }

  // The script runs in `folder`, where `module` is a sound module file.
  void setScript(const std::string &script) {
    writeFile(settings.compiler, "#!/bin/sh\ncd \"$FOLDER\"\n" + script + "\n");
    std::filesystem::permissions(settings.compiler,
                                 std::filesystem::perms::owner_all);
  }

  jit::ModulePtr compile() { return jit::compile(settings, request); }

  std::filesystem::path cache = folder / "deep" / "cache";
  jit::Settings settings;
  jit::Request request{"source", {}, {}, {}, {}};
};

} // namespace einloom::test

#endif
