#include "client/dealer/byzantine/wary_decoding.hpp"

namespace sherd::dealer {
namespace {

using namespace byzantine;

template <typename Item>
void read_list(Reader& reader, std::vector<Item>& items) {
  const auto count = reader.read<uint32_t>();
  if (count > limits::dealing_keys) return reader.fail();
  while (items.size() < count && reader.ok()) reader(items.emplace_back());
}

Outcome read_outcome(Reader& reader) {
  Outcome outcome;
  reader(outcome.session, outcome.sequence);
  if (reader.read<bool>()) {
    auto [purpose, results, value] = Verdict::fields(outcome.verdict.emplace());
    reader(purpose);
    read_list(reader, results);
    reader(value);
  }
  if (reader.read<bool>()) {
    auto [findings, portion] = Reading::fields(outcome.reading.emplace());
    reader(findings);
    std::apply([&](auto&... lists) { (read_list(reader, lists), ...); }, Portion::fields(portion));
  }
  return outcome;
}

}  // namespace

std::optional<ToDealer> decode_warily(const Bytes& frame) {
  static_assert(std::is_same_v<ToDealer, std::variant<Bulletin, Outcome>>);
  static_assert(std::tuple_size_v<decltype(Outcome::fields(std::declval<Outcome&>()))> == 4);
  Reader reader(frame);
  if (reader.read<uint8_t>() != 1) return decode<ToDealer>(frame);
  Outcome outcome = read_outcome(reader);
  if (!reader.finished()) return std::nullopt;
  return outcome;
}

}  // namespace sherd::dealer
