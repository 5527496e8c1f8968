// Modules that have been saved must load in every later release. So these
// numbers never change: a new field takes a reserved one's place, or the end.
#include "runtime/abi/abi.h"
#include "runtime/abi/module_file.h"
#include "runtime/abi/targets.h"
#include "runtime/support/hash.h"

#include <gmock/gmock.h>

namespace einloom::test {
namespace {

#define PIN(Type, field, offset, size)                                         \
  static_assert(offsetof(Type, field) == (offset) &&                           \
                sizeof(Type::field) == (size))

// NOLINTBEGIN(bugprone-sizeof-expression): the sizes of pointers are meant.
static_assert(sizeof(abi::Section) == 24);
PIN(abi::Section, offset, 0, 8);
PIN(abi::Section, size, 8, 8);
PIN(abi::Section, checksum, 16, 8);

static_assert(sizeof(abi::FileHeader) == 128);
PIN(abi::FileHeader, magic, 0, 8);
PIN(abi::FileHeader, formatVersion, 8, 4);
PIN(abi::FileHeader, variantCount, 12, 4);
PIN(abi::FileHeader, checksum, 16, 8);
PIN(abi::FileHeader, fileSize, 24, 8);
PIN(abi::FileHeader, description, 32, 24);
PIN(abi::FileHeader, constants, 56, 24);

static_assert(sizeof(abi::Variant) == 64);
PIN(abi::Variant, machine, 0, 4);
PIN(abi::Variant, features, 4, 4);
PIN(abi::Variant, code, 8, 24);

PIN(LoomModule, abi_version, 0, 8);
PIN(LoomModule, function_count, 8, 8);
PIN(LoomModule, functions, 16, 8);
PIN(LoomModule, function_bytes, 24, 8);
PIN(LoomModule, operand_bytes, 32, 8);

static_assert(sizeof(LoomFunction) == 96);
PIN(LoomFunction, name, 0, 8);
PIN(LoomFunction, entry, 8, 8);
PIN(LoomFunction, flags, 16, 8);
PIN(LoomFunction, cost, 24, 8);
PIN(LoomFunction, argument_count, 32, 8);
PIN(LoomFunction, arguments, 40, 8);
PIN(LoomFunction, result_count, 48, 8);
PIN(LoomFunction, results, 56, 8);
PIN(LoomFunction, shapes, 64, 8);

static_assert(sizeof(LoomOperand) == 72);
PIN(LoomOperand, type_code, 0, 1);
PIN(LoomOperand, type_bits, 1, 1);
PIN(LoomOperand, flags, 2, 2);
PIN(LoomOperand, rank, 4, 4);
PIN(LoomOperand, shape, 8, 8);
PIN(LoomOperand, strides, 16, 8);
PIN(LoomOperand, updates, 24, 8);
PIN(LoomOperand, format, 32, 8);
PIN(LoomOperand, pattern, 40, 8);

static_assert(sizeof(LoomView) == 24);
PIN(LoomView, data, 0, 8);
PIN(LoomView, shape, 8, 8);
PIN(LoomView, strides, 16, 8);

PIN(LoomClosure, kernel, 0, 8);

PIN(LoomContext, parallel_for, 0, 8);
PIN(LoomContext, allocate, 8, 8);
PIN(LoomContext, release, 16, 8);
PIN(LoomContext, result, 24, 8);
PIN(LoomContext, fail, 32, 8);
PIN(LoomContext, constants, 40, 8);
PIN(LoomContext, in_place, 48, 8);
PIN(LoomContext, threads, 56, 8);
PIN(LoomContext, derive, 64, 8);
PIN(LoomContext, pattern_array, 72, 8);
PIN(LoomContext, result_pattern, 80, 8);

static_assert(sizeof(LoomFormat) == 24);
PIN(LoomFormat, index_bits, 0, 8);
PIN(LoomFormat, rank, 8, 8);
PIN(LoomFormat, level_count, 16, 8);

static_assert(sizeof(LoomLevel) == 32);
PIN(LoomLevel, kind, 0, 8);
PIN(LoomLevel, dimension, 8, 8);
PIN(LoomLevel, divisor, 16, 8);
PIN(LoomLevel, modulus, 24, 8);

PIN(LoomSparse, pattern, 0, 8);
PIN(LoomSparse, values, 8, 8);
PIN(LoomSparse, count, 16, 8);

static_assert(sizeof(LoomArray) == 24);
PIN(LoomArray, data, 0, 8);
PIN(LoomArray, size, 8, 8);
PIN(LoomArray, stride, 16, 8);
// NOLINTEND(bugprone-sizeof-expression)

template <auto Callback, typename Result, typename... Arguments>
constexpr bool kTakes =
    std::is_same_v<decltype(Callback),
                   Result (*LoomContext::*)(LoomContext *, Arguments...)>;
using Sizes = const int64_t *;

static_assert(
    std::is_same_v<LoomEntry, int32_t (*)(LoomContext *, const LoomView *)>);
static_assert(std::is_same_v<LoomTask, int32_t (*)(LoomContext *, void *,
                                                   int64_t, int64_t, void *)>);
static_assert(kTakes<&LoomContext::parallel_for, int32_t, LoomTask, void *,
                     int64_t, int64_t, int64_t>);
static_assert(kTakes<&LoomContext::allocate, void *, int64_t>);
static_assert(kTakes<&LoomContext::release, void, void *>);
static_assert(kTakes<&LoomContext::result, void *, int64_t, Sizes>);
static_assert(
    kTakes<&LoomContext::fail, void, int64_t, const char *, Sizes, int64_t>);
static_assert(kTakes<&LoomContext::derive, const LoomPattern *, int64_t,
                     const LoomFormat *, Sizes, Sizes, const void *const *>);
static_assert(kTakes<&LoomContext::pattern_array, int32_t, const LoomPattern *,
                     int64_t, int64_t, LoomArray *>);
static_assert(kTakes<&LoomContext::result_pattern, int32_t, int64_t,
                     const LoomPattern *>);

template <typename... Numbers>
std::vector<int64_t> numbers(Numbers... values) {
  return {static_cast<int64_t>(values)...};
}

TEST(AbiTest, NamedNumbersKeepTheirValues) {
  EXPECT_EQ(numbers(abi::kFormatVersion, LOOM_ABI_VERSION), numbers(2, 1));
  EXPECT_EQ(numbers(LOOM_DYNAMIC, abi::kConstantsAlignment),
            numbers(INT64_MIN, 65536));
  EXPECT_EQ(numbers(LOOM_OPERAND_SIGNLESS, LOOM_FUNCTION_FAILS_LATE),
            numbers(1, 1));
  EXPECT_EQ(numbers(LOOM_FAULT_VALUE, LOOM_FAULT_INDEX, LOOM_FAULT_MEMORY),
            numbers(1, 2, 3));
  EXPECT_EQ(numbers(LOOM_LEVEL_DENSE, LOOM_LEVEL_COMPRESSED,
                    LOOM_LEVEL_REPEATING, LOOM_LEVEL_SINGLETON),
            numbers(0, 1, 2, 3));
  EXPECT_EQ(numbers(LOOM_ARRAY_POSITIONS, LOOM_ARRAY_COORDINATES,
                    LOOM_ARRAY_PARENTS, LOOM_ARRAY_STARTS, LOOM_ARRAY_SOURCES),
            numbers(0, 1, 2, 3, 4));
  EXPECT_EQ(numbers(LOOM_ARRAY_ENDS, LOOM_ARRAY_WALK, LOOM_WALK_PADDING),
            numbers(5, 6, 256));
  EXPECT_EQ(numbers(LOOM_STEP_ROW, LOOM_STEP_ENTRY, LOOM_STEP_PLACE,
                    LOOM_STEP_FIELDS),
            numbers(0, 1, 2, 3));
  EXPECT_EQ(numbers(LOOM_DERIVE_JOIN, LOOM_DERIVE_VIEW, LOOM_DERIVE_PRODUCT,
                    LOOM_DERIVE_MASK, LOOM_DERIVE_ASSEMBLE),
            numbers(0, 1, 2, 3, 4));
  EXPECT_EQ(numbers(abi::kX86, abi::kAArch64), numbers(62, 183));
  EXPECT_EQ(numbers(abi::kX86V3, abi::kX86V4, abi::kAvxVnni, abi::kAvx512Vnni,
                    abi::kDotProd, abi::kAvx512Bf16, abi::kSse4a),
            numbers(1, 2, 4, 8, 16, 32, 64));
}

TEST(AbiTest, AFileIsRecognisedAndCheckedInTheSameWay) {
  EXPECT_EQ(std::string_view(abi::kMagic.data(), abi::kMagic.size()),
            "\x89LOOM\r\n\x1a");
  EXPECT_STREQ(LOOM_QUERY_SYMBOL, "loom_query");
  EXPECT_EQ(runtime::checksum(""), 0x2D06800538D394C2U);
}

} // namespace
} // namespace einloom::test
