// How the compiler behaves as the child of someone's training job or server.
#ifndef EINLOOM_DIALECTS_EMIT_HOSTED_H
#define EINLOOM_DIALECTS_EMIT_HOSTED_H

namespace mlir::loom {

/// If a host has started the process, it now ends with that host, keeps to its
/// CPUs, dumps no core, is the first to be killed for memory, and tells a lack
/// of memory from a crash.
void deferToHost();

} // namespace mlir::loom

#endif
