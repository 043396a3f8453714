// A mender's own pleas. What it does for others is in mender_help.cpp.
#include "controlplane/partition/mender.hpp"

#include <algorithm>

#include "base/overloaded.hpp"
#include "sharing/linear.hpp"

namespace sherd::partition {
namespace {

constexpr size_t plea_bytes = 1 * MiB;
constexpr size_t plea_parts = 4096;
constexpr unsigned most_doublings = 5;

}  // namespace

bool Mender::on_message(NodeId from, Repairing message, Instant now) {
  return std::visit(Overloaded{
                        [&](Plea& plea) { return on_plea(from, std::move(plea)); },
                        [&](Pad& pad) {
                          const NodeId pleader = pad.pleader;
                          if (from >= self_ || cluster_.find(pleader) == nullptr) return false;
                          favours_[pleader].pads[from] = std::move(pad);
                          help_if_ready(pleader);
                          return true;
                        },
                        [&](const Help& help) { return on_help(from, help, now); },
                    },
                    message);
}

void Mender::tick(Instant now) {
  if (attempt_) {
    if (now < due_at_ && replica_.linked().contains_all(attempt_->awaited)) return;
    slow_ = attempt_->awaited;
    timeouts_ = std::min(timeouts_ + 1, most_doublings);
    attempt_.reset();
    due_at_ = now;
  }
  const Entry* dealing = replica_.wanted_dealing();
  if (holder_.hollow() || (dealing == nullptr && holder_.state().catalog().lacking().empty())) {
    due_at_ = never;
    fruitless_ = 0;
    return;
  }
  if (dealing != nullptr && std::exchange(last_dealing_, dealing->id) != dealing->id) {
    due_at_ = now;
    fruitless_ = timeouts_ = 0;
  }
  // Most of what a record lacks is still on its way from the dealer.
  if (due_at_ == never) due_at_ = now + tuning_.heartbeat;
  if (now >= due_at_) plead(now);
}

std::vector<Wanted> Mender::choose_wanted() {
  const Catalog& catalog = holder_.state().catalog();
  std::vector<Wanted> wanted;
  size_t bytes = 0;
  // By turns, so that what these helpers lack does not hold up the rest.
  auto key = catalog.lacking().upper_bound(last_asked_);
  if (key == catalog.lacking().end()) key = catalog.lacking().begin();
  for (; key != catalog.lacking().end() && bytes < plea_bytes && wanted.size() < plea_parts; last_asked_ = *key++) {
    const Record& record = *catalog.find(*key);
    if (!record.body.held()) {
      if (!wanted.empty() && record.body.bytes > plea_bytes) break;
      wanted.push_back({*key, record.body.source, record.body.bytes});
      bytes += record.body.bytes;
    }
    for (const Term& term : record.terms) {
      if (!term.share) wanted.push_back({*key, term.source, 0, 1});
    }
  }
  return wanted;
}

std::vector<NodeId> Mender::choose_helpers() {
  const NodeSet quick = replica_.linked() - slow_;
  std::vector<NodeId> helpers;
  for (const NodeId voter : quick.size() > cluster_.threshold ? quick : replica_.linked()) helpers.push_back(voter);
  while (helpers.size() > cluster_.threshold)
    helpers.erase(helpers.begin() + static_cast<ptrdiff_t>(randomness_.draw<uint32_t>() % helpers.size()));
  return helpers;
}

void Mender::plead(Instant now) {
  due_at_ = now + tuning_.election_timeout / 4 * (1 << timeouts_);
  if (replica_.linked().size() < cluster_.threshold) return;
  Attempt& attempt = attempt_.emplace(Attempt{{randomness_.draw<Id>(), choose_helpers()}});
  if (const Entry* dealing = replica_.wanted_dealing()) {
    attempt.dealing = *dealing;
    const Docket docket = docket_of(dealing->command()).value();
    attempt.plea.wanted = {{{}, {dealing->id}, static_cast<uint32_t>(docket.body_bytes())},
                           {{}, {dealing->id}, 0, static_cast<uint32_t>(docket.elements())}};
  } else {
    attempt.plea.wanted = choose_wanted();
  }
  attempt.held.assign(attempt.plea.wanted.size(), 1);
  for (const Wanted& wanted : attempt.plea.wanted) {
    if (wanted.bytes != 0) std::memset(attempt.bodies.extend(wanted.bytes), 0, wanted.bytes);
    attempt.elements.resize(attempt.elements.size() + wanted.elements);
  }
  for (const NodeId helper : attempt.plea.helpers) {
    attempt.awaited.add(helper);
    post_.send(helper, Repairing{attempt.plea});
  }
}

bool Mender::on_help(NodeId from, const Help& help, Instant now) {
  if (!attempt_ || help.attempt != attempt_->plea.attempt || !attempt_->awaited.contains(from)) return true;
  Attempt& attempt = *attempt_;
  if (help.held.size() != attempt.held.size() || help.masked.bodies.bytes.size() != attempt.bodies.size() ||
      help.masked.elements.size() != attempt.elements.size())
    return false;
  attempt.awaited.remove(from);
  sharing::add_scaled(attempt.bodies.span(), help.masked.bodies.bytes.view());
  for (size_t index = 0; index < attempt.elements.size(); ++index)
    attempt.elements[index] = attempt.elements[index] + help.masked.elements[index];
  for (size_t index = 0; index < attempt.held.size(); ++index) attempt.held[index] &= help.held[index];
  if (!attempt.awaited.empty()) return true;

  fruitless_ = take_results(attempt) ? 0 : fruitless_ + 1;
  timeouts_ -= timeouts_ != 0 ? 1 : 0;
  if (fruitless_ != 0) slow_ = {};
  // Other helpers may have it, so the first few retries are quick.
  due_at_ = now + tuning_.heartbeat / 8 * std::min(fruitless_, 160U);
  attempt_.reset();
  return true;
}

bool Mender::take_results(const Attempt& attempt) {
  if (attempt.dealing) {
    if (std::ranges::count(attempt.held, 0) != 0) return false;
    const Command command = attempt.dealing->command();
    holder_.take({*attempt.dealing,
                  origin_of(std::get<Dealt>(command).tenant, docket_of(command).value()),
                  {{Bytes::copy_of(attempt.bodies.view())}, attempt.elements}});
    const bool taken = holder_.deposit(attempt.dealing->id) != nullptr;
    repaired_ += taken ? 1 : 0;
    return taken;
  }
  const uint64_t before = repaired_;
  size_t body = 0;
  size_t element = 0;
  for (size_t index = 0; index < attempt.held.size(); ++index) {
    const Wanted& wanted = attempt.plea.wanted[index];
    if (attempt.held[index] != 0) {
      Mended mended{wanted.key, wanted.source, {Bytes::copy_of(attempt.bodies.view().subspan(body, wanted.bytes))}};
      if (wanted.elements != 0) mended.element = attempt.elements[element];
      repaired_ += holder_.mend(std::move(mended)) ? 1 : 0;
    }
    body += wanted.bytes;
    element += wanted.elements;
  }
  return repaired_ != before;
}

}  // namespace sherd::partition
