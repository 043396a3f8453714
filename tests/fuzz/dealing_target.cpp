// Dockets from a tenant, which need not come from Sherd's dealer. A lone voter orders them and runs their evaluations.
// Replaying its journal must then give the same state.
#include "protocol/partition/reckoner.hpp"
#include "protocol/partition/replay.hpp"
#include "tests/fuzz/targets.hpp"

namespace sherd::fuzz {
namespace {

using namespace partition;

constexpr TenantId tenant{7};
constexpr size_t most_share_bytes = 256 * KiB;

void commit(Holder& holder, const Command& command) { holder.learn(holder.applied() + 1, Entry::of(command)); }

void deal(Holder& holder, const Docket& docket) {
  Buffer bodies(docket.body_bytes());
  std::ranges::fill(bodies.span(), 1);
  const Command command = Dealt{tenant, encode(docket)};
  holder.take({Entry::of(command),
               origin_of(tenant, docket),
               {{Bytes(std::move(bodies))}, std::vector(docket.elements(), Element{3})}});
  commit(holder, command);
  for (Reckoner reckoner(holder); !holder.state().core().evaluations.empty();) {
    const std::vector<Opening> openings = reckoner.advance();
    commit(holder, openings.empty() ? Command(Finish{holder.state().core().evaluations.front().id}) : openings.front());
  }
}

bool run(ByteView input) {
  const auto dockets = decode<std::vector<Docket>>(input);
  if (!dockets) return false;
  Journal journal;
  Holder holder({}, false);
  holder.attach(journal, {}, false);
  commit(holder, Barrier{{}, 4 * KiB});
  for (const Docket& docket : *dockets) {
    if (!well_formed(docket) || docket.body_bytes() > most_share_bytes) return false;
    deal(holder, docket);
  }
  commit(holder, Sweep{.purges = true});
  const Catalog& catalog = holder.state().catalog();
  SHERD_ASSERT(catalog.lacking().empty() && catalog.tombstones() == 0);

  Replay replay(true, 1);
  for (Reader notes(journal.notes.view()); notes.remaining() != 0;) replay.take(notes.read<Note>());
  const Holder again = replay.finish();
  SHERD_ASSERT(encode(again.state().core()) == encode(holder.state().core()));
  size_t weight = 0;
  for (const auto& [key, record] : holder.catalog().read(*holder.open_cursor(), SIZE_MAX)) {
    SHERD_ASSERT(key.tenant == tenant && encode(*again.state().catalog().find(key)) == encode(record));
    weight += record.weight();
  }
  SHERD_ASSERT(weight == catalog.weight() && weight == again.state().catalog().weight());
  return true;
}

std::vector<Bytes> seeds() {
  const auto docket = [](uint64_t sequence, std::vector<Step> steps, std::optional<Circuit> circuit = {}) {
    return Docket{{}, Epoch(1), {}, sequence, sequence - 1, std::move(steps), std::move(circuit)};
  };
  const Circuit guarded{
      3, {{Gate::Kind::subtract, 0, 2}, {Gate::Kind::is_negative, 3}, {Gate::Kind::multiply, 4, 1}}, {5}};
  return {encode(std::vector{
      docket(1, {}),
      docket(2, {{{1}, Action::put_string, false, Version(1), 9}, {{2}, Action::put_integer, true, {}, 2}}),
      docket(3, {{{2}, Action::add, true, {}, 2}, {{1}, Action::erase, true}, {{}, Action::put_veiled, true, {}, 4}}),
      docket(4, {{{2}, Action::check}, {{3}, Action::put_integer, true, {}, 2}}, guarded),
  })};
}

}  // namespace

Target dealing_target() { return {"dealing", run, seeds}; }

}  // namespace sherd::fuzz
