#include "client/dealer/draft.hpp"

namespace sherd::dealer {

using namespace partition;

size_t Draft::bytes() const {
  return bodies.size() + (secrets.size() + (circuit ? material_size(*circuit) : 0)) * sizeof(Element);
}

void Draft::add(const Tag& tag, Action action, Version expected) {
  steps.push_back({.tag = tag, .action = action, .expected = expected});
}

void Draft::add(const Tag& tag, Action action, const Contents& contents, Version expected) {
  const size_t size = action == Action::put_veiled ? veiled_size(contents) : body_size(contents);
  write_body(contents, {bodies.extend(size), size});
  steps.push_back({.tag = tag, .action = action, .expected = expected, .body_bytes = static_cast<uint32_t>(size)});
}

void Draft::end_transaction() {
  if (!steps.empty() && !std::exchange(steps.back().ends_transaction, true)) ++transactions;
}

void Draft::append(const Draft& other) {
  SHERD_ASSERT(!circuit && !other.circuit);
  steps.insert(steps.end(), other.steps.begin(), other.steps.end());
  bodies.append(other.bodies.view());
  secrets.insert(secrets.end(), other.secrets.begin(), other.secrets.end());
  transactions += other.transactions;
}

}  // namespace sherd::dealer
