#include "controlplane/byzantine/station.hpp"

#include "base/log.hpp"
#include "base/overloaded.hpp"
#include "controlplane/admission.hpp"
#include "controlplane/byzantine/contributor.hpp"
#include "controlplane/byzantine/desk.hpp"
#include "controlplane/byzantine/helper.hpp"
#include "controlplane/byzantine/mender.hpp"
#include "controlplane/journal_reader.hpp"
#include "controlplane/mesh.hpp"
#include "controlplane/reception.hpp"
#include "controlplane/scribe.hpp"

namespace sherd::byzantine {
namespace {

/// With this much waiting for the disk, dealers are not listened to. Peers are for longer, since they free deposits.
constexpr size_t most_backlog_for_dealers = 32 * MiB;
constexpr size_t most_backlog_for_peers = 96 * MiB;

}  // namespace

class Station::Parts final : Post, Mesh::Owner, Reception::Owner {
 public:
  Parts(Charter listed, NodeId self, const Council& council, const Secrets& secrets, const Tuning& tuning, size_t slack,
        BlockDevice& shelf, Wiring wiring)
      : listed_(std::move(listed)),
        wiring_(std::move(wiring)),
        slack_(slack),
        around_(council, secrets, self, tuning, *this, scribe_.journal()),
        reception_(listed_.cluster.id, council.name_of(self), wiring_.network, *this),
        // Nodes whose constitutions differ would take each other for forgers.
        mesh_("the council", {council.id(), listed_.cluster.member(self).folder}, wiring_.network, *this),
        desk_(around_),
        replica_(around_, replay(shelf)),
        mender_(around_, replica_, wiring_.randomness),
        helper_(around_, replica_, wiring_.randomness),
        contributor_(around_, replica_, wiring_.randomness),
        logged_accusations_(around_.accusations) {
    std::map<FolderId, Endpoint> peers;
    for (const Member& member : listed_.cluster.members) peers[member.folder] = listed_.posting(member.id).control;
    mesh_.dial(peers);
    if (!wiring_.lanes) return;
    // A request passes between nodes four times, and each may have to wait this long.
    const Duration patience = tuning.election_timeout / 4;
    const NodeSet others = council.everyone() - NodeSet{self};
    Lanes& lanes = lanes_.emplace(self, others, patience, *wiring_.lanes, wiring_.randomness);
    for (const NodeId peer : others) mesh_.route(listed_.cluster.member(peer).folder, lanes.to(peer));
  }

  void attach(LogRings& rings) { scribe_.attach(rings, extent_.last_slot, extent_.bytes, 0); }
  void finish() { scribe_.flush(never); }
  const Replica& replica() const { return replica_; }

  bool poll(Instant now) {
    around_.now = now;
    if (!std::exchange(started_, true)) replica_.start();
    const uint64_t written = around_.journal.written;
    bool worked = scribe_.take_news();
    worked |= reception_.receive(now);
    if (lanes_) worked |= lanes_->receive();
    worked |= mesh_.receive(now);
    worked |= desk_.receive(replica_, around_.journal.backlog() < most_backlog_for_dealers);
    worked |= replica_.settle();
    worked |= mender_.poll();
    worked |= helper_.poll();
    worked |= contributor_.poll();
    worked |= scribe_.compact(replica_, slack_, now);
    worked |= scribe_.flush(now);
    worked |= mesh_.flush();
    worked |= desk_.flush(replica_);
    worked |= reception_.flush();
    report_news();
    return worked || around_.journal.written != written;
  }

  Instant deadline() const {
    return std::min({reception_.deadline(), mesh_.deadline(), desk_.deadline(), replica_.deadline(), mender_.deadline(),
                     helper_.deadline(), scribe_.deadline()});
  }

  NodeStatus status() const {
    const Views& views = replica_.views();
    const Ledger& ledger = replica_.ledger();
    const State& state = ledger.state();
    const Ballot ballot{static_cast<uint32_t>(views.view().value + 1), views.primary()};
    NodeStatus status{.version = SHERD_VERSION,
                      .role = !views.begun()  ? Role::candidate
                              : views.leads() ? Role::leader
                                              : Role::follower,
                      .leader = views.begun() ? ballot : Ballot{},
                      .promised = ballot,
                      .committed = ledger.executed(),
                      .floor = ledger.stable().slot};
    for (const NodeId peer : around_.linked) status.links.push_back(peer);
    NodeSet accused;
    for (const Accusation& accusation : around_.accusations) accused.add(accusation.node);
    status.counters = {
        {"control_refused", reception_.refused()},
        {"short_of_space", around_.journal.short_of_space ? 1U : 0U},
        {"byzantine_view", views.view().value},
        {"byzantine_executed", ledger.executed().value},
        {"byzantine_stable", ledger.stable().slot.value},
        {"byzantine_records", state.records()},
        {"byzantine_bytes", state.weight()},
        {"byzantine_sessions", state.sessions().size()},
        {"byzantine_deposits", ledger.vault().all().size()},
        {"byzantine_dealers", desk_.size()},
        {"byzantine_lacking", state.lacking().size()},
        {"byzantine_lost", state.lost()},
        {"byzantine_recovered", mender_.recovered()},
        {"byzantine_blinded", mender_.blinded()},
        {"byzantine_transfers", replica_.transfers()},
        {"byzantine_compactions", scribe_.checkpoints()},
        {"byzantine_accused", accused.size()},
    };
    if (lanes_) lanes_->describe(status);
    return status;
  }

  Details details() const {
    Details details{.tidings = tidings(),
                    .ready = replica_.views().begun() && around_.linked.size() + 1 >= around_.council.quorum()};
    if (wiring_.keeper != nullptr) details.credentials = wiring_.keeper->facts();
    return details;
  }

 private:
  Replay replay(BlockDevice& shelf) {
    LogReader reader(shelf);
    Replay replay;
    extent_ = replay_journal<Note>(reader, byzantine_log, shelf.path_of("log-*"), replay);
    if (!replay.damaged) return replay;
    if (!around_.tuning.accept_amnesia) {
      throw Error(
          "the journal in {} is damaged, so this node may have forgotten how it voted. If no more than {} other nodes "
          "are "
          "faulty, start it once with --set byzantine.accept_amnesia=true",
          shelf.location(), around_.council.faults() - 1);
    }
    log::warning("the journal is damaged. Until this node has caught up, it counts as one of the faulty");
    return replay;
  }

  void report_news() {
    const Views& views = replica_.views();
    if (views.begun() && std::exchange(logged_view_, views.view()) != views.view())
      log::info("{} is the primary of view {}", around_.council.name_of(views.primary()), views.view().value);
    if (std::exchange(logged_transfers_, replica_.transfers()) != replica_.transfers())
      log::info("fetched the state from the others, and has {} shares to recover", replica_.state().lacking().size());
    if (logged_accusations_.size() == around_.accusations.size()) return;
    for (const Accusation& each : around_.accusations) {
      if (logged_accusations_.contains(each)) continue;
      log::warning("{} has caught {} in a lie; see sherd status",
                   each.witness.empty() ? "this node" : "a dealer of " + each.witness,
                   around_.council.name_of(each.node));
    }
    logged_accusations_ = around_.accusations;
  }

  void send(NodeSet peers, const PeerMessage& message) override {
    if ((peers & around_.linked).empty()) return;
    const Bytes encoded = encode(message);
    for (const NodeId peer : peers& around_.linked) mesh_.send(listed_.cluster.member(peer).folder, encoded);
  }
  size_t backlog(NodeId peer) const override { return mesh_.backlog(listed_.cluster.member(peer).folder); }
  bool attends(const SessionKey& session) const override { return desk_.attends(session); }
  void conclude(const SessionKey& session, Outcome outcome) override { desk_.conclude(session, outcome); }

  bool has_room() const override { return around_.journal.backlog() < most_backlog_for_peers; }
  bool may_own(const FolderId& folder, const Identity& identity) const override {
    const Member* holder = listed_.holder_of(folder);
    return holder != nullptr && holder == member_certified(listed_, identity);
  }
  void on_opened(const FolderId& peer, const Identity& identity) override {
    if (may_own(peer, identity)) replica_.on_link(listed_.holder_of(peer)->id, true);
  }
  void on_closed(const FolderId& peer) override {
    if (const Member* member = listed_.holder_of(peer)) replica_.on_link(member->id, false);
  }

  bool on_message(const FolderId& peer, const Bytes& encoded) override {
    const Member* member = listed_.holder_of(peer);
    if (member == nullptr || !around_.linked.contains(member->id)) return false;
    const NodeId from = member->id;
    if (around_.shuns(from)) return true;
    // A record may have any number of terms, and each takes less than twice its encoding.
    std::optional<PeerMessage> message = decode<PeerMessage>(encoded, limits::list_bytes + 2 * encoded.size());
    if (!message) return false;
    const Overloaded on_mending{
        [&](Help& help) { mender_.take(from, help); },
        [&](BlindedHelp& help) { mender_.take(from, help); },
        [&](auto& request) { helper_.take(from, std::move(request)); },
    };
    std::visit(Overloaded{
                   [&](Consensus& step) { replica_.on_message(from, std::move(step)); },
                   [&](Mending& step) { std::visit(on_mending, step); },
                   [&](Deal& deal) { contributor_.take(from, std::move(deal)); },
               },
               *message);
    return true;
  }

  Sessions* sessions() override { return nullptr; }
  Tidings tidings() const override { return {listed_, true, true}; }

  void on_partitioned(Line line, const Partitioned& first, Instant now) override {
    const std::optional<partition::Greeting> greeting = decode<partition::Greeting>(first.message);
    if (!greeting || greeting->speaks != partition::version)
      return refuse(*line.channel, "this node does not speak that version");
    std::visit(
        Overloaded{
            [&](const partition::CouncilGreeting& dealer) { desk_.take(std::move(line), dealer); },
            [&](const partition::PeerGreeting& peer) { mesh_.take(std::move(line), peer, now); },
            [&](const partition::ReplicaGreeting&) { refuse(*line.channel, "a Byzantine cluster has no CRDTs"); },
            [&](const partition::DealerGreeting&) {
              refuse(*line.channel, "this cluster is a Byzantine one, and the dealer's folder has no constitution");
            },
        },
        greeting->from);
  }

  bool on_call(Reception::CallerId caller, const Identity& identity, ControlMessage message, Instant) override {
    if (identity.authority != Authority::administrator) return false;
    const auto answer = Overloaded{
        [&](const StatusRequest&) -> ControlMessage { return status(); },
        [&](const DetailsRequest&) -> ControlMessage { return details(); },
        [&](const AccusationsRequest& request) -> ControlMessage {
          for (const NodeId node : request.pardoned) around_.pardon(node);
          logged_accusations_ = around_.accusations;
          return Accusations{{around_.accusations.begin(), around_.accusations.end()}};
        },
        [&](const Chore& chore) -> ControlMessage {
          return wiring_.keeper != nullptr ? wiring_.keeper->perform(chore) : Reply{"it keeps no credentials"};
        },
        [](const auto&) -> ControlMessage { return Reply{"a Byzantine cluster does not offer that"}; },
    };
    reception_.send(caller, std::visit(answer, message));
    return true;
  }

  Charter listed_;
  Wiring wiring_;
  size_t slack_;
  Scribe scribe_{byzantine_log};
  JournalExtent extent_;
  Surroundings around_;
  Reception reception_;
  std::optional<Lanes> lanes_;
  Mesh mesh_;
  Desk desk_;
  Replica replica_;
  Mender mender_;
  Helper helper_;
  Contributor contributor_;
  bool started_ = false;

  std::optional<View> logged_view_;
  uint64_t logged_transfers_ = 0;
  std::set<Accusation> logged_accusations_;
};

Station::Station(Charter listed, NodeId self, const Council& council, const Secrets& secrets, const Tuning& tuning,
                 size_t slack, BlockDevice& shelf, Wiring wiring)
    : parts_(std::make_unique<Parts>(std::move(listed), self, council, secrets, tuning, slack, shelf,
                                     std::move(wiring))) {}

Station::~Station() = default;

void Station::attach(LogRings& rings) { parts_->attach(rings); }
bool Station::poll(Instant now) { return parts_->poll(now); }
Instant Station::deadline() const { return parts_->deadline(); }
void Station::finish() { parts_->finish(); }
NodeStatus Station::status() const { return parts_->status(); }
Details Station::details() const { return parts_->details(); }
const Replica& Station::replica() const { return parts_->replica(); }

}  // namespace sherd::byzantine
