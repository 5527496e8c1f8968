#include "dialects/Sparse/Format.h"

namespace mlir::loom {

using namespace sparse_tensor;

static std::optional<LoomLevel> levelFrom(LevelType type, AffineExpr index) {
  LoomLevel level{LOOM_LEVEL_DENSE, 0, 1, 0};
  if (isCompressedLT(type))
    level.kind =
        isUniqueLT(type) ? LOOM_LEVEL_COMPRESSED : LOOM_LEVEL_REPEATING;
  else if (isSingletonLT(type))
    level.kind = LOOM_LEVEL_SINGLETON;
  else if (!isDenseLT(type))
    return std::nullopt;

  if (auto block = dyn_cast<AffineBinaryOpExpr>(index)) {
    auto size = dyn_cast<AffineConstantExpr>(block.getRHS());
    bool isOuter = index.getKind() == AffineExprKind::FloorDiv;
    if (!size || size.getValue() < 1 ||
        (!isOuter && index.getKind() != AffineExprKind::Mod))
      return std::nullopt;
    (isOuter ? level.divisor : level.modulus) = size.getValue();
    index = block.getLHS();
  }
  auto dimension = dyn_cast<AffineDimExpr>(index);
  if (!dimension)
    return std::nullopt;
  level.dimension = dimension.getPosition();
  return level;
}

// Whether each dimension has one level, or one of blocks and a dense one later.
static bool coversDimensions(const Format &format, int64_t rank) {
  return llvm::all_of(llvm::seq(rank), [&](int64_t dimension) {
    auto own = llvm::filter_to_vector(format.levels, [&](const LoomLevel &l) {
      return l.dimension == dimension;
    });
    if (own.size() == 1)
      return own[0].divisor == 1 && own[0].modulus == 0;
    return own.size() == 2 && own[0].modulus == 0 &&
           own[1].modulus == own[0].divisor && own[1].kind == LOOM_LEVEL_DENSE;
  });
}

// Whether singleton levels follow a repeating one, and only dense ones them.
static bool endsCoordinateList(const Format &format) {
  auto rest = ArrayRef(format.levels).drop_while([](const LoomLevel &level) {
    return level.kind == LOOM_LEVEL_DENSE ||
           level.kind == LOOM_LEVEL_COMPRESSED;
  });
  if (rest.empty())
    return true;
  auto dense = rest.drop_front().drop_while([](const LoomLevel &level) {
    return level.kind == LOOM_LEVEL_SINGLETON;
  });
  return rest[0].kind == LOOM_LEVEL_REPEATING &&
         dense.size() + 1 < rest.size() &&
         llvm::all_of(dense, [](const LoomLevel &level) {
           return level.kind == LOOM_LEVEL_DENSE;
         });
}

std::optional<Format> Format::of(Type type) {
  SparseTensorEncodingAttr encoding = getSparseTensorEncoding(type);
  if (!encoding || encoding.isSlice() || encoding.getLvlRank() == 0 ||
      encoding.getExplicitVal())
    return std::nullopt;
  // A width of 0 is that of `index`.
  bool isNarrow =
      encoding.getPosWidth() - 1 < 32 && encoding.getCrdWidth() - 1 < 32;
  Format format{isNarrow ? 32 : 64, {}};
  AffineMap map = encoding.getDimToLvl();
  for (auto [i, kind] : llvm::enumerate(encoding.getLvlTypes())) {
    std::optional<LoomLevel> level = levelFrom(
        kind, map ? map.getResult(i) : getAffineDimExpr(i, type.getContext()));
    if (!level)
      return std::nullopt;
    format.levels.push_back(*level);
  }
  // Each coordinate of a vector comes once.
  if (format.levels.size() == 1 && hasPositions(format.levels[0]))
    format.levels[0].kind = LOOM_LEVEL_COMPRESSED;
  if (!coversDimensions(format, cast<ShapedType>(type).getRank()) ||
      !endsCoordinateList(format))
    return std::nullopt;
  return format;
}

Format Format::plain(int64_t indexBits, size_t rank, size_t dense) {
  Format format{indexBits, {}};
  for (size_t d = 0; d < rank; ++d)
    format.levels.push_back(
        {d < dense ? LOOM_LEVEL_DENSE : LOOM_LEVEL_COMPRESSED,
         static_cast<int64_t>(d), 1, 0});
  return format;
}

SmallVector<int64_t> Format::words() const {
  auto isOuter = [](const LoomLevel &level) { return level.modulus == 0; };
  SmallVector<int64_t> words{indexBits, llvm::count_if(levels, isOuter),
                             std::ssize(levels)};
  for (const LoomLevel &level : levels)
    words.append({level.kind, level.dimension, level.divisor, level.modulus});
  return words;
}

size_t Format::levelOf(int64_t dimension) const {
  return llvm::find_if(levels,
                       [&](const LoomLevel &level) {
                         return level.dimension == dimension;
                       }) -
         levels.begin();
}

bool Format::isPlain() const {
  return llvm::none_of(levels, [](const LoomLevel &level) {
    return level.modulus != 0 || level.kind == LOOM_LEVEL_REPEATING;
  });
}

} // namespace mlir::loom
