// What dealers and a peer can send to a replica of the CRDTs, in any order. Whatever it makes of that, its journal must
// lead to the same state, and what it sends on must be taken by another replica.
#include "controlplane/crdt/booth.hpp"
#include "protocol/crdt/feed.hpp"
#include "tests/fuzz/targets.hpp"
#include "tests/sim/memory_stream.hpp"
#include "tests/sim/toy_paillier.hpp"

namespace sherd::fuzz {
namespace {

using namespace crdt;
namespace paillier = sim::toy_paillier;

constexpr Actor own_actor{5};
constexpr std::string_view tenant_name = "a";

/// A greeting begins a new connection, on which the calls that follow are sent.
using Input = std::variant<partition::ReplicaGreeting, Calls, Report, Deltas>;

struct Subject {
  Subject() { store.attach(journal, own_actor); }

  void take(const partition::ReplicaGreeting& greeting) {
    const auto wire = std::make_shared<sim::Wire>();
    wire->ends[0].identity = Identity{Authority::tenant, std::string(tenant_name)};
    dealer.emplace(std::make_unique<sim::MemoryStream>(wire, 0));
    Line line;
    line.open(std::make_unique<sim::MemoryStream>(wire, 1), {});
    booth.take(std::move(line), greeting);
  }
  void take(const Calls& calls) {
    if (dealer) send_on(*dealer, calls);
  }
  void take(const Report& report) {
    if (report.heard.well_formed() && report.arrivals.well_formed()) feed.hear(report, {});
  }
  void take(const Deltas& deltas) {
    const Dot next = store.next_dot();
    sound &= store.merge(deltas);
    SHERD_ASSERT(store.next_dot() == next);
  }

  void settle() {
    while (feed.next({})) continue;
    for (bool worked = dealer.has_value(); worked;) {
      worked = dealer->flush();
      worked |= booth.serve({cluster, holder_of({1}), 1000, MiB}, {});
      journal.durable = journal.written;
      worked |= booth.flush();
      while (receive_on<ToDealer>(*dealer)) worked = true;
      sound &= dealer->closed().empty();
    }
  }

  const Cluster cluster{.members = {{.name = "1", .folder = {1}}, {.name = "2", .folder = {2}}}};
  Journal journal;
  Store store;
  Booth booth{store, journal};
  Feed feed{store, {}, {}};
  std::optional<ControlChannel> dealer;
  bool sound = true;
};

void require_same(const Store& one, const Store& other) {
  SHERD_ASSERT(std::ranges::equal(one.cells(), other.cells(), [](const auto& left, const auto& right) {
    return left.first == right.first && left.second.cell == right.second.cell;
  }));
  SHERD_ASSERT(one.heard() == other.heard() && one.weight() == other.weight() && !other.was_damaged());
}

void check_replay(const Store& store, Journal& journal) {
  Store again;
  for (Reader notes(journal.notes.view()); notes.remaining() != 0;) again.take(notes.read<Note>());
  require_same(store, again);
  journal.notes.clear();
}

bool run(ByteView input) {
  const auto inputs = decode<std::vector<Input>>(input);
  if (!inputs) return false;
  Subject subject;
  Store& store = subject.store;
  for (const Input& each : *inputs) {
    std::visit([&](const auto& message) { subject.take(message); }, each);
    subject.settle();
  }
  for (const auto& [key, kept] : store.cells()) {
    if (key.type == Type::bounded) Clerk(store, key.tenant).hand_over(key.tag, holder_of({1}), holder_of({2}));
  }
  check_replay(store, subject.journal);
  for (store.begin_checkpoint(); store.continue_checkpoint(KiB);) continue;
  check_replay(store, subject.journal);
  for (const auto& [key, kept] : store.cells()) SHERD_ASSERT(delta_of(kept.cell, {}).well_formed());
  return subject.sound;
}

std::vector<Bytes> seeds() {
  const Bytes text = Bytes::copy_of(bytes_of("text"));
  const Bytes five = paillier::encrypt(5);
  const Calls updates{1,
                      0,
                      paillier::modulus(),
                      {{Verb::create_bound, {5}, text},
                       {Verb::gain, {5}, five},
                       {Verb::transfer, {5}, paillier::encrypt(-5), five, "2", {own_actor, 0}},
                       {Verb::set, {1}, text},
                       {Verb::multi_set, {2}, text},
                       {Verb::add_member, {3}, text},
                       {Verb::increment, {4}, five}}};
  const Calls others{8,
                     7,
                     paillier::modulus(),
                     {{Verb::get, {1}},
                      {Verb::multi_get, {2}},
                      {Verb::members, {3}},
                      {Verb::remove_member, {3}, text},
                      {Verb::count, {4}},
                      {Verb::rights, {5}}}};
  const TenantId tenant = partition::tenant_named(tenant_name);
  const Dot dot{Actor(9), 2};
  const Horizon seen{{dot}};
  const Deltas deltas{dot.actor,
                      {{{tenant, {1}}, {{.seen = seen, .stamped = Stamped{7, dot, text}}}},
                       {{tenant, {2}, Type::multi_value}, {{seen, seen, {}, {{dot, text}}}, std::vector{dot}}},
                       {{tenant, {5}, Type::bounded}, {{.seen = seen, .rows = {{dot, 0, {{holder_of({1}), five}}}}}}}},
                      dot.tick};
  return {encode(std::vector<Input>{partition::ReplicaGreeting{}, updates, Report{Actor(3), seen, seen}, deltas,
                                    partition::ReplicaGreeting{.resumes = true}, updates, others})};
}

}  // namespace

Target crdt_target() { return {"crdt", run, seeds}; }

}  // namespace sherd::fuzz
