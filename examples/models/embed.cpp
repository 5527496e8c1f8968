// Embeds texts with the module that export_minilm.py writes.
//
//   echo "101 7632 102" | embed minilm.loom
//
// Each line of the input has the token ids of one text, and gives one line of
// the output. All texts go through the model as one batch.

#include <einloom/einloom.hpp>

#include <algorithm>
#include <iostream>
#include <iterator>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

using Ids = std::vector<int64_t>;

std::vector<Ids> readTexts(std::istream &input) {
  std::vector<Ids> texts;
  for (std::string line; std::getline(input, line);) {
    std::istringstream words(line);
    Ids ids(std::istream_iterator<int64_t>(words), {});
    if (!words.eof())
      throw std::runtime_error("expected token ids, but got: " + line);
    if (!ids.empty())
      texts.push_back(ids);
  }
  return texts;
}

einloom::Tensor embed(const einloom::Module &module,
                      const std::vector<Ids> &texts) {
  size_t length = 0;
  for (const Ids &text : texts)
    length = std::max(length, text.size());
  // Short texts are padded, and the mask tells their tokens from the padding.
  Ids ids, mask;
  for (const Ids &text : texts)
    for (size_t i = 0; i < length; ++i) {
      ids.push_back(i < text.size() ? text[i] : 0);
      mask.push_back(i < text.size());
    }
  einloom::Shape shape{static_cast<int64_t>(texts.size()),
                       static_cast<int64_t>(length)};
  return module["main"](einloom::Tensor(ids, shape),
                        einloom::Tensor(mask, shape))[0];
}

} // namespace

int main(int argc, char **argv) try {
  if (argc != 2)
    throw std::runtime_error("usage: embed MODULE < TOKEN_IDS");
  auto module = einloom::Module::load(argv[1]);
  std::vector<Ids> texts = readTexts(std::cin);
  if (texts.empty())
    return 0;
  einloom::Tensor embeddings = embed(module, texts);
  const float *values = embeddings.data<float>();
  int64_t width = embeddings.shape()[1];
  for (int64_t i = 0; i < embeddings.size(); ++i)
    std::cout << values[i] << ((i + 1) % width ? ' ' : '\n');
} catch (const std::exception &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
