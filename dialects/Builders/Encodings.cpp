#include "dialects/Builders/Encodings.h"

#include "dialects/Builders/Sparsity.h"

#include "mlir/Dialect/SparseTensor/IR/SparseTensor.h"

using namespace mlir;
using namespace mlir::sparse_tensor;

namespace einloom {

static LevelType getLevelType(const LoomLevel &level, bool isLast) {
  using enum LevelPropNonDefault;
  switch (level.kind) {
  case LOOM_LEVEL_DENSE:
    return LevelFormat::Dense;
  case LOOM_LEVEL_COMPRESSED:
    return LevelFormat::Compressed;
  case LOOM_LEVEL_REPEATING:
    return *LevelType::buildLvlType(LevelFormat::Compressed, {Nonunique});
  default:
    return *LevelType::buildLvlType(LevelFormat::Singleton,
                                    isLast ? std::vector{SoA}
                                           : std::vector{Nonunique, SoA});
  }
}

Attribute getEncoding(MLIRContext *context, ArrayRef<LoomLevel> levels,
                      unsigned indexBits) {
  SmallVector<LevelType> types;
  SmallVector<AffineExpr> coordinates;
  unsigned rank = 0;
  for (const LoomLevel &level : levels) {
    types.push_back(getLevelType(level, &level == &levels.back()));
    AffineExpr index = getAffineDimExpr(level.dimension, context);
    coordinates.push_back(level.modulus ? index % level.modulus
                                        : index.floorDiv(level.divisor));
    rank += level.modulus == 0;
  }
  return SparseTensorEncodingAttr::get(
      context, types, AffineMap::get(rank, 0, coordinates, context),
      /*lvlToDim=*/{}, indexBits, indexBits);
}

bool encodeIfSparse(Value result, Attribute encoding) {
  auto op = result.getDefiningOp<linalg::GenericOp>();
  if (!op || !keepsZeros(op))
    return false;
  Type type =
      cast<RankedTensorType>(result.getType()).cloneWithEncoding(encoding);
  Value(op.getDpsInits().front()).setType(type);
  result.setType(type);
  return true;
}

} // namespace einloom
