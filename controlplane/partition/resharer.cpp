#include "controlplane/partition/resharer.hpp"

#include <algorithm>

#include "sharing/dealing.hpp"
#include "sharing/field.hpp"
#include "sharing/linear.hpp"

namespace sherd::partition {
namespace {

constexpr size_t step_bytes = 256 * KiB;
constexpr size_t most_backlog = 1 * MiB;
/// Dealers wait for the final pass, so it should be no longer than this.
constexpr size_t short_pass_bytes = 1 * MiB;
constexpr unsigned most_passes = 6;

}  // namespace

Resharer::Resharer(Reshare order, const Cluster& cluster, NodeId self, const Tuning& tuning, Holder& holder,
                   Owner& owner, Randomness& randomness, Instant now)
    : era_(std::move(order.era)),
      heading_{era_, cluster.member(era_.move.leader.node).folder, self, cluster.threshold},
      tuning_(tuning),
      holder_(holder),
      owner_(owner),
      randomness_(randomness),
      of_absence_(holder.state().core().of_absence),
      moved_at_(now),
      reported_at_(now),
      check_at_(now) {
  std::vector<uint8_t> points;
  points.reserve(order.helpers.size());
  for (const NodeId helper : order.helpers) points.push_back(cluster.member(helper).x);
  const auto place = static_cast<size_t>(std::ranges::find(order.helpers, self) - order.helpers.begin());
  byte_weight_ = sharing::Interpolation(points).weights_at(0)[place];
  element_weight_ = element_weights(points, 0)[place];
}

void Resharer::on_closed(const FolderId& peer) {
  if (const Member* member = era_.charter.holder_of(peer)) receivers_.remove(member->id);
}

void Resharer::report(Reshared::Step step, Instant now) {
  reported_at_ = now;
  owner_.report({era_.move, step});
}

bool Resharer::is_sound(Instant now) {
  const Cluster& next = era_.charter.cluster;
  if (now >= moved_at_ + tuning_.election_timeout) {
    for (const NodeId voter : receivers_) {
      if (owner_.backlog_to(next.member(voter)) >= most_backlog) receivers_.remove(voter);
    }
  }
  // A purge would take away tombstones that the receivers have been sent, or have yet to be.
  return Quorums(next).is_q2(receivers_) && holder_.state().core().of_absence == of_absence_ &&
         holder_.catalog().has_opened(cursor_);
}

bool Resharer::poll(Instant now) {
  check_at_ = now + tuning_.heartbeat;
  if (holder_.promised() != era_.move.leader) step_ = Step::over;
  if (over()) return false;
  if (step_ == Step::gathering) {
    receivers_ = owner_.reachable_in(era_.charter);
    if (receivers_ != era_.charter.cluster.voters() && now < moved_at_ + tuning_.election_timeout / 2) return false;
    step_ = Step::copying;
    moved_at_ = now;
    begin_pass();
  }
  if (!is_sound(now)) {
    step_ = Step::over;
    report(Reshared::Step::failed, now);
    return true;
  }
  if (step_ == Step::ready) {
    const std::optional<Stopped>& stopped = holder_.state().core().stopped;
    moved_at_ = now;
    if (!stopped || stopped->move != era_.move) return false;
    step_ = Step::finishing;
    begin_pass();
  }
  for (const NodeId voter : receivers_) {
    if (owner_.backlog_to(era_.charter.cluster.member(voter)) >= most_backlog) return false;
  }
  return advance_pass(now);
}

void Resharer::begin_pass() {
  cursor_ = holder_.open_cursor(std::exchange(through_, holder_.state().core().latest));
  pass_bytes_ = 0;
  ++passes_;
}

bool Resharer::advance_pass(Instant now) {
  std::vector<Listed> records = holder_.catalog().read(*cursor_, step_bytes);
  const bool read_all = records.empty();
  std::erase_if(records, [&](const Listed& listed) {
    if (!listed.record.held()) skipped_.insert(listed.key);
    return !listed.record.held();
  });
  size_t bytes = 0;
  for (auto key = skipped_.begin(); read_all && key != skipped_.end() && bytes < step_bytes;) {
    const Record& record = *holder_.state().catalog().find(*key);
    if (record.held()) {
      bytes += record.weight();
      records.push_back({*key, record});
    }
    key = record.held() ? skipped_.erase(key) : std::next(key);
  }
  if (read_all && records.empty()) {
    if (!skipped_.empty()) return false;
    end_pass(now);
    return true;
  }
  moved_at_ = now;
  send(std::move(records), std::nullopt);
  // While the log is stopped, only the receivers' word counts as headway.
  if (step_ == Step::copying && now >= reported_at_ + tuning_.heartbeat) report(Reshared::Step::working, now);
  return true;
}

void Resharer::end_pass(Instant now) {
  if (step_ == Step::copying) {
    if (pass_bytes_ > short_pass_bytes && passes_ < most_passes) return begin_pass();
    step_ = Step::ready;
    return report(Reshared::Step::ready, now);
  }
  step_ = Step::over;
  Core core = holder_.state().core();
  if (!core.stopped || core.stopped->move != era_.move) return;
  // Only what was fixed at the stop may remain, so that every helper sends the same.
  core.applied = core.stopped->slot;
  core.reign = {};
  core.fold_generation = 0;
  core.stopped.reset();
  core.successor.reset();
  send({}, core);
}

void Resharer::send(std::vector<Listed> records, const std::optional<Core>& core) {
  Buffer bodies;
  std::vector<Element> sums;
  for (Listed& listed : records) {
    Record& record = listed.record;
    pass_bytes_ += record.weight();
    if (record.body.bytes != 0) {
      const MutableBytes body{bodies.extend(record.body.bytes), record.body.bytes};
      std::ranges::fill(body, 0);
      sharing::add_scaled(body, record.body.share.bytes.view(), byte_weight_);
    }
    if (!record.terms.empty()) sums.push_back(record.sum().value() * element_weight_);
    record = {record.version, record.kind, {{}, record.body.bytes}, std::vector<Term>(record.terms.empty() ? 0 : 1)};
  }

  const Cluster& next = era_.charter.cluster;
  std::vector<uint8_t> xs;
  for (const NodeId voter : receivers_) xs.push_back(next.member(voter).x);
  const auto dealing =
      Dealing::fresh(Scheme::shamir, next.threshold, {Bytes(std::move(bodies))}, tuning_.coefficients, randomness_);
  const std::vector<std::vector<Element>> elements = deal_elements(sums, next.threshold, xs, randomness_);

  auto own_elements = elements.begin();
  for (const NodeId voter : NodeSet(receivers_)) {
    const Bytes share = dealing->share_for(next.member(voter).x).bytes;
    Subshares message = heading_;
    message.records = records;
    message.core = core;
    message.count = holder_.state().catalog().size();
    size_t offset = 0;
    auto element = (own_elements++)->begin();
    for (auto& [key, record] : message.records) {
      record.body.share = {share.slice(std::exchange(offset, offset + record.body.bytes), record.body.bytes)};
      if (!record.terms.empty()) record.terms.front().share = *element++;
    }
    owner_.deliver(next.member(voter), std::move(message));
  }
  ++heading_.part;
}

}  // namespace sherd::partition
