#include "sidecar/sidecar.hpp"

#include "base/overloaded.hpp"
#include "protocol/quorums.hpp"
#include "sidecar/executor.hpp"
#include "sidecar/server.hpp"

namespace sherd {

using namespace sidecar;

class Sidecar::Parts {
 public:
  Parts(Cluster cluster, NodeId self, SidecarSettings settings, SidecarRings& rings, Listener& listener,
        uint64_t hash_seed, const ClientId& client, WallClock clock)
      : cluster_(std::move(cluster)),
        self_(cluster_.member(self)),
        settings_(std::move(settings)),
        rings_(rings),
        state_(hash_seed),
        courier_(self, cluster_.trusted() | NodeSet{self}, rings),
        executor_(settings_, state_,
                  {rings, courier_, std::move(clock), Dice(client),
                   [this](const Notice& notice, bool leading) { on_notice(notice, leading); }}),
        requester_(client, settings_.request_deadline, courier_, rings.gauges),
        server_(settings_, listener, requester_, [this] { return report(); }) {
    SHERD_ASSERT(self_.trusted && settings_.pipeline_depth != 0 && settings_.snapshot_step != 0);
  }

  /// In this order, a commit's replies are written, and a client's command is proposed, in the poll that sees it.
  bool poll(Instant now) {
    now_ = now;
    started_ = std::min(started_, now);
    bool worked = take_events();
    worked |= courier_.collect();
    worked |= deliver();
    worked |= requester_.poll(now);
    worked |= server_.poll(now);
    worked |= deliver();
    worked |= executor_.poll(now);
    worked |= courier_.flush();
    rings_.gauges.keys.set(state_.keyspace.size());
    rings_.gauges.memory_bytes.set(state_.keyspace.memory_bytes());
    rings_.gauges.connections.set(server_.connections());
    return worked;
  }

  bool end_epoch(const std::deque<SidecarEvent>& last_events, const std::optional<Seed>& seed) {
    while (const std::optional<SidecarEvent> event = rings_.events.pop()) handle(*event);
    for (const SidecarEvent& event : last_events) handle(event);
    handle(Following{});
    const bool kept = executor_.end_epoch(seed);
    if (!kept) server_.on_notices_lost();
    followed_ = {};
    applied_ = {};
    // A node's id may stand for another node in a later epoch.
    while (deliver()) continue;
    courier_.forget_peers();
    while (rings_.requests.pop()) continue;
    return kept;
  }

  void set_members(const Cluster& cluster, NodeId self) {
    cluster_ = cluster;
    self_ = cluster.member(self);
    courier_.set_members(self, cluster.trusted() | NodeSet{recovery_seat});
    executor_.set_quorum(Quorums(cluster).q2_size());
  }

  void set_users(Users users) {
    settings_.users = std::move(users);
    server_.on_new_users();
  }

  Instant deadline() const { return std::min({requester_.deadline(), executor_.deadline(), server_.deadline()}); }
  EntryId applied() const { return applied_; }
  const State* committed_state() const {
    return !self_.store_only && executor_.holds_committed_state() ? &state_ : nullptr;
  }

 private:
  bool take_events() {
    constexpr size_t turn_bytes = 2 * MiB;
    size_t count = 0;
    for (size_t bytes = 0; count < rings_.events.capacity() && bytes < turn_bytes; ++count) {
      const std::optional<SidecarEvent> event = rings_.events.pop();
      if (!event) break;
      bytes += handle(*event);
    }
    return count != 0;
  }

  /// Returns the bytes that it has applied.
  size_t handle(const SidecarEvent& event) {
    size_t bytes = 0;
    const Overloaded handlers{
        [&](const Committed& committed) {
          for (const Plaintext& piece : committed.pieces) bytes += piece.bytes.size();
          if (!self_.store_only) executor_.on_committed(committed);
          applied_ = committed.id;
        },
        [&](const Confirmed& confirmed) { executor_.on_confirmed(confirmed); },
        [&](const Compacted&) { executor_.on_compacted(); },
        [&](const StartOver&) {
          executor_.start_over();
          server_.on_notices_lost();
        },
        [&](const DiskSpace& space) { executor_.on_disk_space(space); },
        [&](const Serving& serving) {
          SHERD_ASSERT(self_.may_lead() && serving.ballot.node == self_.id);
          executor_.serve(serving.ballot);
          follow(serving.ballot);
        },
        [&](const Following& following) {
          executor_.step_down();
          // Commands are plaintext: they go to no node that could not execute them.
          const Member* leader = cluster_.find(following.ballot.node);
          follow(leader != nullptr && leader->may_lead() ? following.ballot : Ballot());
        },
    };
    std::visit(handlers, event);
    return bytes;
  }

  bool deliver() {
    std::vector<Delivery> deliveries = courier_.take_deliveries();
    for (auto& [peer, message] : deliveries) {
      if (message) {
        on_message(peer, *message);
      } else {
        on_loss(peer);
        executor_.on_loss(peer, now_);
      }
    }
    return !deliveries.empty();
  }

  void on_message(NodeId peer, Message& message) {
    std::visit(Overloaded{
                   [&](Register& registration) { executor_.on_question(peer, registration, now_); },
                   [&](Request& request) { executor_.on_question(peer, std::move(request), now_); },
                   [&](Registered& registered) { requester_.on_registered(registered); },
                   [&](Answer& answer) { requester_.on_answer(std::move(answer), now_); },
                   [&](NoAnswer& no_answer) { requester_.on_no_answer(no_answer, now_); },
                   [&](AnswersLost&) { on_loss(peer); },
                   [&](Probe&) { executor_.on_probe(peer, now_); },
                   [&](ProbeReturned&) { requester_.on_probe_returned(); },
                   [&](Stir& stir) { server_.on_stir(stir); },
                   [&](Notice& notice) { server_.on_notice(notice); },
               },
               message);
  }

  void on_notice(const Notice& notice, bool leading) {
    server_.on_notice(notice);
    if (!leading) return;
    NodeSet store_only;
    for (const Caller& recipient : notice.recipients) {
      const Member* member = cluster_.find(executor_.node_of(recipient.session));
      if (member != nullptr && member->store_only) store_only.add(member->id);
    }
    for (const NodeId node : store_only) courier_.send(node, notice);
  }

  void follow(const Ballot& ballot) {
    requester_.on_leader(ballot);
    if (ballot != Ballot() && std::exchange(followed_, ballot) != ballot) on_word_lost();
  }

  void on_loss(NodeId peer) {
    requester_.on_loss(peer, now_);
    if (peer == requester_.leader()) on_word_lost();
  }

  /// What the leader sends unasked is not sent again.
  void on_word_lost() {
    server_.on_stirs_lost();
    if (self_.store_only) server_.on_notices_lost();
  }

  NodeReport report() {
    const Member* leader = cluster_.find(requester_.leader());
    return {.name = self_.name,
            .leader = leader == nullptr ? std::string_view() : leader->name,
            .applied = applied_.slot,
            .uptime = now_ - started_,
            .connections = server_.connections(),
            .keyspace = state_.keyspace,
            .dropped_messages = courier_.dropped(),
            .clients = server_};
  }

  Cluster cluster_;
  Member self_;
  SidecarSettings settings_;
  SidecarRings& rings_;
  Instant now_;
  Instant started_ = never;
  EntryId applied_;
  Ballot followed_;

  State state_;
  Courier courier_;
  Executor executor_;
  Requester requester_;
  Server server_;
};

Sidecar::Sidecar(const Cluster& cluster, NodeId self, SidecarSettings settings, SidecarRings& rings, Listener& listener,
                 Randomness& randomness, std::function<int64_t()> unix_milliseconds) {
  const auto hash_seed = randomness.draw<uint64_t>();
  parts_ = std::make_unique<Parts>(cluster, self, std::move(settings), rings, listener, hash_seed,
                                   randomness.draw<ClientId>(), std::move(unix_milliseconds));
}

Sidecar::~Sidecar() = default;

bool Sidecar::poll(Instant now) { return parts_->poll(now); }
Instant Sidecar::deadline() const { return parts_->deadline(); }
bool Sidecar::end_epoch(const std::deque<SidecarEvent>& last_events, const std::optional<Seed>& seed) {
  return parts_->end_epoch(last_events, seed);
}
void Sidecar::set_members(const Cluster& cluster, NodeId self) { parts_->set_members(cluster, self); }
void Sidecar::set_users(Users users) { parts_->set_users(std::move(users)); }
EntryId Sidecar::applied() const { return parts_->applied(); }
const State* Sidecar::committed_state() const { return parts_->committed_state(); }

}  // namespace sherd
