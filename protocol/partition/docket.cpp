#include "protocol/partition/docket.hpp"

#include <sodium/crypto_generichash.h>

#include <algorithm>

#include "base/codec.hpp"

namespace sherd::partition {
namespace {

bool is_sound_evaluation(const Docket& docket) {
  const Circuit& circuit = *docket.circuit;
  std::vector<Tag> tags;
  size_t outputs = 0;
  for (const Step& step : docket.steps) {
    if (step.action != Action::check && step.action != Action::put_integer) return false;
    if (step.ends_transaction != (&step == &docket.steps.back()) || step.tag == tag_of_tenant_key) return false;
    outputs += step.has_element() ? 1 : 0;
    tags.push_back(step.tag);
  }
  std::ranges::sort(tags);
  return !tags.empty() && std::ranges::adjacent_find(tags) == tags.end() && well_formed(circuit) &&
         circuit.inputs >= tags.size() && circuit.outputs.size() == outputs;
}

}  // namespace

TenantId tenant_named(std::string_view name) {
  std::array<uint8_t, crypto_generichash_BYTES_MIN> hash{};
  crypto_generichash(hash.data(), hash.size(), bytes_of(name).data(), name.size(), nullptr, 0);
  return TenantId(load<uint64_t>(hash.data()));
}

size_t Docket::body_bytes() const {
  size_t bytes = 0;
  for (const Step& step : steps) bytes += step.body_bytes;
  return bytes;
}

size_t Docket::elements() const {
  if (circuit) return circuit->inputs - steps.size() + material_size(*circuit);
  return static_cast<size_t>(std::ranges::count_if(steps, &Step::has_element));
}

bool well_formed(const Docket& docket) {
  const auto sound = [](const Step& step) {
    return step.action <= Action::erase && step.has_body() == (step.body_bytes != 0);
  };
  if (docket.acknowledged >= docket.sequence || docket.sequence - docket.acknowledged > limits::open_dealings)
    return false;
  if (docket.steps.size() > limits::dealing_keys || !std::ranges::all_of(docket.steps, sound)) return false;
  if (!docket.steps.empty() && (docket.sequence == 1 || !docket.steps.back().ends_transaction)) return false;
  if (docket.circuit && !is_sound_evaluation(docket)) return false;
  return docket.body_bytes() + docket.elements() * sizeof(Element) <= limits::dealing_bytes;
}

}  // namespace sherd::partition
