#include "runtime/io/entries.h"

#include "runtime/support/sanitizers.h"

#include <charconv>

namespace einloom::runtime::io {
namespace {

// What one thread takes at a time: about 100 us of work.
constexpr size_t kBytesPerPiece = kIsFuzzed ? 16 : 64 << 10;
constexpr int64_t kEntriesPerPiece = 2048, kCyclesPerPiece = 300'000;

// Room that is never touched costs nothing, but growing again costs a copy.
constexpr double kSlack = 1.5;

// As many as are read at once.
constexpr int64_t kPiecesPerWrite = 64;

template <typename Piece, typename Action>
void inParallel(std::vector<Piece> &pieces, Action action) {
  auto body = [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i)
      action(pieces[i]);
  };
  EinloomStatus status = einloom_parallel_for(
      std::ssize(pieces), std::ssize(pieces) * kCyclesPerPiece,
      [](int64_t begin, int64_t end, void *closure) {
        (*static_cast<decltype(body) *>(closure))(begin, end);
      },
      &body);
  if (status != EINLOOM_OK)
    throw Error(status, einloom_last_error());
}

// Sums in bytes, so that a vector compares as many as it holds.
int64_t countLines(std::string_view text) {
  constexpr size_t kBlock = 128;
  int64_t lines = 0;
  for (; text.size() >= kBlock; text.remove_prefix(kBlock)) {
    uint8_t some = 0;
    for (size_t i = 0; i < kBlock; ++i)
      some += text[i] == '\n';
    lines += some;
  }
  return lines + std::ranges::count(text, '\n');
}

class Reader {
public:
  Reader(Text &text, Table &table, int64_t promised, const Numbers &numbers)
      : text(text), table(table), numbers(numbers),
        limit(promised == kUnstated ? INT64_MAX : promised) {}

  // Returns how many lines there were.
  int64_t read(std::string_view lines, int64_t firstLine) {
    std::vector<Piece> pieces;
    while (!lines.empty()) {
      size_t size =
          lines.find('\n', std::min(kBytesPerPiece, lines.size()) - 1) + 1;
      pieces.emplace_back().text = lines.substr(0, size);
      lines.remove_prefix(size);
    }
    inParallel(pieces,
               [](Piece &piece) { piece.lines = countLines(piece.text); });

    // Each piece gets room for an entry on every line, and gaps close later.
    int64_t total = 0;
    for (Piece &piece : pieces) {
      piece.firstLine = firstLine + total;
      piece.place = table.count + total;
      total += piece.lines;
    }
    makeRoom(total);
    inParallel(pieces, [&](Piece &piece) {
      if (&piece == pieces.data())
        text.readAhead();
      try {
        parse(piece, INT64_MAX);
      } catch (const Error &) {
        piece.entries = INT64_MAX;
      }
    });
    for (Piece &piece : pieces) {
      // A second try, in order, throws the file's first error.
      if (piece.entries == INT64_MAX || piece.entries > limit - table.count)
        parse(piece, limit - table.count);
      table.move(piece.place, piece.entries, table, table.count);
      table.count += piece.entries;
    }
    return total;
  }

private:
  struct Piece {
    std::string_view text;
    int64_t firstLine, lines;
    int64_t place, entries;
  };

  // Guesses that the rest of the file is like what has been read.
  void makeRoom(int64_t lines) {
    int64_t needed = table.count + lines;
    if (needed <= table.capacity())
      return;
    // Lines say little about entries until some have turned out to be entries.
    auto seen = static_cast<double>(std::min(needed, 2 * table.count));
    auto guess = static_cast<int64_t>(seen * kSlack * text.growth());
    table.reserve(std::max(needed, std::min(guess, limit) + lines));
  }

  void parse(Piece &piece, int64_t allowed) const {
    Fields fields(piece.text);
    int64_t line = 0, entries = 0;
    try {
      do {
        if (!fields.isIgnored()) {
          if (entries == allowed)
            fail(EINLOOM_ERROR_VALUE, "there are more entries than the ", limit,
                 " that the header promises");
          parseEntry(fields, piece.place + entries++);
        }
        ++line;
      } while (fields.nextLine());
    } catch (const Error &error) {
      std::string_view rest = piece.text;
      for (int64_t i = 0; i < line; ++i)
        rest.remove_prefix(rest.find('\n') + 1);
      text.refuse({std::string(rest.substr(0, rest.find('\n'))),
                   piece.firstLine + line},
                  error);
    }
    piece.entries = entries;
  }

  void parseEntry(Fields &fields, int64_t place) const {
    for (int64_t d = 0, rank = table.rank(); d < rank; ++d) {
      int64_t index = fields.natural("an index");
      if (index == 0)
        fail(EINLOOM_ERROR_VALUE,
             "the index 0 is out of range: indices start at 1");
      if (index > table.shape[d])
        fail(EINLOOM_ERROR_VALUE, "the index ", index, " in field ", d + 1,
             " is out of range: expected 1 to ", table.shape[d]);
      table.setIndex(place, d, index - 1);
    }
    numbers.read(fields, table.value(place));
    fields.finish();
  }

  Text &text;
  Table &table;
  const Numbers &numbers;
  const int64_t limit;
};

} // namespace

Table readEntries(Text &text, std::span<const Line> early,
                  std::vector<int64_t> shape, int64_t promised,
                  const Numbers &numbers) {
  Table table(std::move(shape), numbers.type);
  Reader reader(text, table, promised, numbers);
  for (const Line &line : early)
    reader.read(line.text, line.number);
  for (std::string_view lines; !(lines = text.peek()).empty();)
    text.skip(lines.size(), reader.read(lines, text.linesRead() + 1));
  if (table.count < promised)
    text.refuseEnd(concat("the file ends after ", table.count,
                          " entries, but its header promises ", promised));
  return table;
}

void writeEntries(OutputFile &file, const DLTensor &indices,
                  const std::byte *values, const Numbers &numbers) {
  struct Piece {
    int64_t first;
    std::string text;
  };
  constexpr int kLongestIndex = 20;
  int64_t count = indices.shape[0], rank = indices.shape[1];
  auto print = [&](Piece &piece) {
    std::array<char, abi::kMaxRank * kLongestIndex + Numbers::kLongest + 1>
        line;
    int64_t end = std::min(count, piece.first + kEntriesPerPiece);
    for (int64_t i = piece.first; i < end; ++i) {
      char *out = line.data();
      for (int64_t d = 0; d < rank; ++d) {
        int64_t index =
            static_cast<const int64_t *>(indices.data)[i * rank + d];
        out = std::to_chars(out, out + kLongestIndex, index + 1).ptr;
        *out++ = ' ';
      }
      out = numbers.write(values + i * numbers.type.bytes(), out);
      *out++ = '\n';
      piece.text.append(line.data(), out - line.data());
    }
  };
  for (int64_t next = 0; next < count;) {
    std::vector<Piece> pieces;
    for (; next < count && std::ssize(pieces) < kPiecesPerWrite;
         next += kEntriesPerPiece)
      pieces.push_back({next, {}});
    inParallel(pieces, print);
    for (const Piece &piece : pieces)
      file.write(piece.text);
  }
}

} // namespace einloom::runtime::io
