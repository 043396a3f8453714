#include "client/dealer/inquiries.hpp"

#include <algorithm>

namespace sherd::dealer {
namespace {

constexpr size_t batch_tags = 2048;

/// Null unless it still waits.
std::shared_ptr<Inquiry> open_inquiry(const Questionnaire::Part& part) {
  std::shared_ptr<Inquiry> inquiry = part.inquiry.lock();
  return inquiry && !inquiry->answered ? inquiry : nullptr;
}

void answer(const Questionnaire::Part& part, const Readout& readout) {
  const std::shared_ptr<Inquiry> inquiry = open_inquiry(part);
  if (!inquiry) return;
  inquiry->answered = true;
  inquiry->done(readout);
}

}  // namespace

void Questionnaire::add(const std::shared_ptr<Inquiry>& inquiry) {
  parts_.push_back({inquiry, lookups.size(), inquiry->lookups.size(), sums.size(), inquiry->sums.size()});
  lookups.insert(lookups.end(), inquiry->lookups.begin(), inquiry->lookups.end());
  sums.insert(sums.end(), inquiry->sums.begin(), inquiry->sums.end());
}

bool Questionnaire::wanted() const {
  return std::ranges::any_of(parts_, [](const Part& part) { return open_inquiry(part) != nullptr; });
}

Questionnaire Questionnaire::rest_of(std::span<const Part> parts) {
  Questionnaire rest;
  for (const Part& part : parts) {
    if (const std::shared_ptr<Inquiry> inquiry = open_inquiry(part)) rest.add(inquiry);
  }
  return rest;
}

void Questionnaire::deliver(const Figures& figures, const std::function<bool(const Part&)>& known) const {
  for (const Part& part : parts_) {
    if (known && !known(part)) continue;
    answer(part, {.findings = std::span(figures.findings).subspan(part.first_lookup, part.lookups),
                  .totals = std::span(figures.totals).subspan(part.first_sum, part.sums)});
  }
}

void Questionnaire::deny() const {
  for (const Part& part : parts_) answer(part, {.denied = true});
}

std::vector<Questionnaire> Questionnaire::split() const {
  std::vector<Questionnaire> halves;
  const std::span parts(parts_);
  if (parts.size() == 1) {
    answer(parts[0], {.too_large = true});
    return halves;
  }
  for (const std::span<const Part> half : {parts.first(parts.size() / 2), parts.subspan(parts.size() / 2)}) {
    if (Questionnaire rest = rest_of(half); rest.wanted()) halves.push_back(std::move(rest));
  }
  return halves;
}

std::shared_ptr<Inquiry> Inquiries::submit(Inquiry inquiry) {
  size_t tags = inquiry.lookups.size();
  for (const partition::Sum& sum : inquiry.sums) tags += sum.added.size() + sum.subtracted.size();
  SHERD_ASSERT(tags <= limits::dealing_keys);
  auto shared = std::make_shared<Inquiry>(std::move(inquiry));
  waiting_.push_back({shared, tags});
  return shared;
}

bool Inquiries::any_waiting() {
  while (!waiting_.empty() && waiting_.front().inquiry.expired()) waiting_.pop_front();
  return !waiting_.empty();
}

Questionnaire Inquiries::take() {
  Questionnaire questionnaire;
  for (size_t tags = 0; any_waiting(); waiting_.pop_front()) {
    const Waiting& next = waiting_.front();
    if (tags != 0 && tags + next.tags > batch_tags) break;
    tags += next.tags;
    questionnaire.add(next.inquiry.lock());
  }
  return questionnaire;
}

}  // namespace sherd::dealer
