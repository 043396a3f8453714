#include "controlplane/byzantine/mender.hpp"

namespace sherd::byzantine {
namespace {

constexpr int least_heartbeats = 2;
constexpr int most_timeouts = 2;

}  // namespace

Mender::Mender(Surroundings& around, Replica& replica, Randomness& randomness)
    : around_(around),
      replica_(replica),
      randomness_(randomness),
      patience_(least_heartbeats * around.tuning.heartbeat),
      tickets_(randomness.draw<uint64_t>()) {}

const Sharing* Mender::lacking(const Item& item) const {
  const State& state = replica_.state();
  return state.lacking().contains(item.wanted.id) ? state.now().sharing(item.wanted.id) : nullptr;
}

bool Mender::poll() {
  if (try_ && work_out_one()) return true;
  if (around_.now < deadline()) return false;
  if (!try_) {
    begin();
  } else if (!try_->blinds) {
    ask_for_blinds();
  } else {
    end();
  }
  return true;
}

void Mender::begin() {
  const State& state = replica_.state();
  const std::set<SharingId>& all = state.lacking();
  act_at_ = around_.now + around_.tuning.heartbeat;
  if (around_.linked.size() < around_.council.witnesses()) return;
  Try next;
  for (auto id = all.upper_bound(last_tried_);
       id != all.end() && *id <= ripe_ && next.items.size() < sharings_per_recovery; ++id)
    next.items.push_back({{last_tried_ = *id, state.now().sharing(*id)->use}});
  if (next.items.empty()) {
    last_tried_ = {};
    ripe_ = state.core().last_sharing;
    return;
  }
  try_ = std::move(next);
  std::ranges::count(try_->items, Use::key, [](const Item& item) { return item.wanted.use; }) != 0 ? ask_for_help()
                                                                                                   : ask_for_blinds();
}

void Mender::ask_for_help() {
  WantHelp want{try_->ticket = ++tickets_};
  for (const Item& item : try_->items) want.sharings.push_back(item.wanted.id);
  try_->awaited = around_.linked;
  act_at_ = around_.now + patience_;
  around_.post.send(around_.linked, Mending(std::move(want)));
}

void Mender::ask_for_blinds() {
  std::erase_if(try_->items, [&](const Item& item) { return lacking(item) == nullptr; });
  choose_blinders();
  if (try_->items.empty() || blinders_.empty()) return end();
  WantBlinds want{try_->ticket = ++tickets_, blinders_};
  for (const Item& item : try_->items) want.sharings.push_back(item.wanted);
  try_->blinds = true;
  try_->awaited = around_.linked;
  act_at_ = around_.now + patience_;
  NodeSet blinders;
  for (const NodeId blinder : blinders_) blinders.add(blinder);
  around_.post.send(blinders, Mending(std::move(want)));
}

/// One blinder that is silent spoils the try, and nobody can tell which. So a set is kept while it works, and otherwise
/// drawn anew.
void Mender::choose_blinders() {
  if (!blinders_.empty() && std::ranges::all_of(blinders_, [&](NodeId node) { return around_.linked.contains(node); }))
    return;
  blinders_.clear();
  if (around_.linked.size() < around_.council.witnesses()) return;
  for (const NodeId peer : around_.linked) blinders_.push_back(peer);
  while (blinders_.size() > around_.council.witnesses())
    blinders_.erase(blinders_.begin() + static_cast<ptrdiff_t>(randomness_.draw<uint32_t>() % blinders_.size()));
}

void Mender::end() {
  const bool failed = std::ranges::any_of(try_->items, [&](const Item& item) { return lacking(item) != nullptr; });
  const Duration least = least_heartbeats * around_.tuning.heartbeat;
  const Duration most = std::max(least, most_timeouts * around_.tuning.election_timeout);
  patience_ = std::clamp(failed ? patience_ + patience_ / 4 : patience_ - patience_ / 8, least, most);
  if (failed) blinders_.clear();
  act_at_ = around_.now + (failed ? around_.tuning.heartbeat : Duration{});
  try_.reset();
}

bool Mender::expects(NodeId from, uint64_t ticket, size_t count, bool blinds) {
  if (!try_ || try_->ticket != ticket || try_->blinds != blinds || !try_->awaited.contains(from)) return false;
  try_->awaited.remove(from);
  if (try_->awaited.empty()) act_at_ = around_.now;
  if (count != try_->items.size()) around_.accuse(from, Offence::false_help);
  return count == try_->items.size();
}

void Mender::take(NodeId from, const Help& help) {
  if (!expects(from, help.ticket, help.contributions.size(), false)) return;
  for (size_t index = 0; index < try_->items.size(); ++index) {
    Item& item = try_->items[index];
    const Sharing* sharing = item.wanted.use == Use::key && help.contributions[index] ? lacking(item) : nullptr;
    if (sharing == nullptr) continue;
    const verifiable::From<verifiable::Contribution> offered{x_of(from), *help.contributions[index]};
    if (!around_.council.keys().verify_contribution(sharing->transcript, x_of(around_.self), offered))
      return around_.accuse(from, Offence::false_help);
    item.contributions.push_back(offered);
    item.has_news = item.contributions.size() >= around_.council.witnesses();
  }
}

void Mender::take(NodeId from, const BlindedHelp& help) {
  if (!expects(from, help.ticket, help.sums.size(), true)) return;
  for (size_t index = 0; index < try_->items.size(); ++index) {
    Item& item = try_->items[index];
    const Sharing* sharing = help.sums[index] ? lacking(item) : nullptr;
    if (sharing == nullptr) continue;
    const verifiable::From<verifiable::Blinded> offered{x_of(from), *help.sums[index]};
    if (!verify_blinded(vss_for(around_.council, sharing->use), sharing->transcript.commitment, offered))
      return around_.accuse(from, Offence::false_help);
    item.sums.push_back(offered);
    item.has_news = item.sums.size() >= around_.council.witnesses();
  }
}

/// One at a turn, since under KZG liars can make it a search.
bool Mender::work_out_one() {
  const auto item = std::ranges::find(try_->items, true, &Item::has_news);
  if (item == try_->items.end()) return false;
  item->has_news = false;
  if (const Sharing* sharing = lacking(*item)) {
    const uint8_t x = x_of(around_.self);
    const std::optional<Opening> share =
        try_->blinds ? unblind(vss_for(around_.council, sharing->use), sharing->transcript.commitment, x, item->sums)
                     : around_.council.keys().recover(sharing->transcript, x, item->contributions);
    if (share && replica_.mend(item->wanted.id, *share)) ++(try_->blinds ? blinded_ : recovered_);
  }
  const auto may_yet_come = [&](const Item& each) {
    return (try_->blinds || each.wanted.use == Use::key) && lacking(each) != nullptr;
  };
  if (std::ranges::none_of(try_->items, may_yet_come)) act_at_ = around_.now;
  return true;
}

}  // namespace sherd::byzantine
