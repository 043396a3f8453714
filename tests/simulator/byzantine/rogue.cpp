#include "tests/simulator/byzantine/rogue.hpp"

#include "tests/simulator/byzantine/garbage.hpp"

namespace sherd::byzantine::simulated {
namespace {

const std::string own_keyspace(Rogue::name);
const std::string decreed_keyspace = "s";

}  // namespace

Rogue::Rogue(Fleet& fleet)
    : fleet_(fleet),
      council_(*fleet.council),
      random_(fleet.random),
      tenant_(fleet, host, {Authority::tenant, own_keyspace}),
      administrator_(fleet, host + 1, {Authority::administrator, "admin"}) {
  for (const Lie lie : {Lie::bad_shares, Lie::two_bodies, Lie::sabotage, Lie::trespass, Lie::client_garbage}) {
    if (fleet.plan.has(lie)) lies_.push_back(lie);
  }
  if (lies_.empty()) return;
  prf_ = council_.keys().make_key(random_);
  act_at_ = fleet.now();
}

Instant Rogue::deadline() const {
  const bool waiting = tenant_.waiting() || administrator_.waiting();
  return std::min({tenant_.deadline(), administrator_.deadline(), waiting ? give_up_at_ : act_at_});
}

void Rogue::vanish() {
  tenant_.leave();
  administrator_.leave();
  act_at_ = give_up_at_ = never;
}

void Rogue::step(Slot executed) {
  if (deadline() > fleet_.now()) return;
  tenant_.step();
  administrator_.step();
  if (tenant_.waiting() && fleet_.now() >= give_up_at_) tenant_.leave();
  if (tenant_.waiting() || administrator_.waiting() || fleet_.now() < act_at_) return;
  give_up_at_ = never;
  if (!tenant_.has_session()) return tenant_.begin(executed);
  const Lie lie = lies_[random_.below(lies_.size())];
  if (lie == Lie::trespass && !administrator_.has_session()) return administrator_.begin(executed);
  act_at_ = fleet_.now() + up_to(random_, 80ms);
  act(lie);
}

void Rogue::act(Lie lie) {
  fleet_.narrate("the rogue's turn: {}", name_of(lie));
  fleet_.record.count(lie);
  if (lie == Lie::trespass) return !rights_ || random_.chance(0.3) ? decree() : trespass();
  give_up_at_ = fleet_.now() + 100ms;
  if (lie == Lie::bad_shares) deal_bad_shares();
  if (lie == Lie::two_bodies) deal_two_bodies();
  if (lie == Lie::sabotage) deal_bad_masks();
  if (lie == Lie::client_garbage) deal_garbage();
}

Rogue::Dealing Rogue::make_write(Action action, bool sabotaged) {
  Dealing dealing{{}, std::vector<Shares>(council_.size())};
  const bool is_string = action == Action::put_string;
  const Tag tag{static_cast<uint8_t>(1 + random_.below(3)), is_string};
  dealing.write.steps = {{tag, action, true, partition::any_version, is_string ? 8U : 0U}};
  if (!is_string) {
    const verifiable::Vss& vss = council_.pedersen();
    // Not always an integer that any dealer could open.
    const verifiable::Dealt dealt =
        vss.deal(random_.chance(0.5) ? vss.field().of(1) : vss.field().draw(random_), council_.size(), random_);
    dealing.write.integers = {dealt.commitment};
    for (size_t place = 0; place < council_.size(); ++place) dealing.shares[place].openings = {dealt.openings[place]};
    return dealing;
  }
  verifiable::PrfKey prf = prf_.value();
  // The masks then follow another PRF than the one whose shares the nodes get.
  if (sabotaged) prf.secret = council_.group().field().draw(random_);
  const verifiable::Shared shared = council_.keys().share(council_.keys().vss().field().draw(random_), prf, random_);
  dealing.write.ciphertext = Bytes::copy_of(random_.draw<std::array<uint8_t, 8>>());
  dealing.write.key = shared.transcript;
  if (sabotaged) fleet_.sabotaged.push_back(shared.transcript.commitment);
  for (size_t place = 0; place < council_.size(); ++place) dealing.shares[place].key = shared.holdings[place];
  return dealing;
}

void Rogue::deal_bad_shares() {
  auto [write, shares] = make_write(pick(random_, {Action::put_string, Action::put_integer, Action::add}));
  for (const NodeId node : some_of(fleet_.correct, council_.faults() + (random_.chance(0.2) ? 1 : 0), random_)) {
    Shares& spoiled = shares[node.value - 1U];
    if (!spoiled.key) {
      spoiled.openings[0].value[0] ^= 1;
      continue;
    }
    verifiable::Means& means = spoiled.key->means.value();
    (*pick(random_, {&spoiled.key->opening.value, &means.prf_share, &means.masks[random_.below(4)].value}))[0] ^= 1;
  }
  tenant_.deal(tenant_.wrap(own_keyspace, write, shares));
}

void Rogue::deal_two_bodies() {
  const auto make = [&] {
    const auto [write, shares] = make_write(pick(random_, {Action::put_string, Action::add}));
    return tenant_.wrap(own_keyspace, write, shares);
  };
  Puppet::Parcels parcels = make();
  const Puppet::Parcels others = make();
  for (size_t place = 0; place < parcels.size(); ++place) {
    std::vector<Deal>& deals = parcels[place];
    deals.insert(random_.chance(0.5) ? deals.begin() : deals.end(), others[place][0]);
    if (random_.chance(0.2)) deals.pop_back();
  }
  tenant_.deal(std::move(parcels));
}

void Rogue::deal_bad_masks() {
  const auto [write, shares] = make_write(Action::put_string, true);
  Puppet::Parcels parcels = tenant_.wrap(own_keyspace, write, shares);
  for (const NodeId node : some_of(fleet_.correct, council_.faults(), random_)) parcels[node.value - 1U].clear();
  tenant_.deal(std::move(parcels));
}

void Rogue::deal_garbage() {
  const auto [write, shares] = make_write(pick(random_, {Action::put_string, Action::put_integer, Action::add}));
  const Read read{{{write.steps[0].tag}}, {{{write.steps[0].tag}, {{1}}}}};
  Puppet::Parcels parcels =
      random_.chance(0.7) ? tenant_.wrap(own_keyspace, write, shares) : tenant_.wrap(own_keyspace, read);
  Body body = decode<Body>(parcels[0][0].body).value();
  scramble(body, random_);
  // That is no garbage, but a trespass that nothing here would judge.
  if (body.keyspace == decreed_keyspace) return;
  const bool shares_too = random_.chance(0.3);
  for (std::vector<Deal>& deals : parcels) {
    deals[0].body = encode(body);
    if (shares_too && random_.chance(0.5)) scramble(deals[0], random_);
  }
  tenant_.deal(std::move(parcels));
}

void Rogue::decree() {
  const auto rights = static_cast<uint8_t>(random_.below(all_rights + 1));
  rights_.reset();
  administrator_.deal(administrator_.wrap(decreed_keyspace, Decree{Rule{own_keyspace, decreed_keyspace, rights}}),
                      [=, this](const Verdict& verdict) {
                        if (verdict.results != std::vector{Result::done})
                          fleet_.record.fail("access", "the administrator's decree was not carried out");
                        rights_ = rights;
                      });
}

void Rogue::trespass() {
  const std::string keyspace = random_.chance(0.3) ? "a" : decreed_keyspace;
  Dealing dealing;
  Operation operation;
  // Any one of them is enough.
  uint8_t needed = 0;
  switch (random_.below(6)) {
    case 0:
      operation = Read{{{Tag{1}}}};
      needed = may_read;
      break;
    case 1:
      operation = Read{{}, {{{Tag{1}}}}};
      needed = may_read;
      break;
    case 2:
      operation = random_.chance(0.5) ? Operation(ThresholdDraw{}) : Operation(AgreedDraw{});
      needed = may_draw;
      break;
    case 3:
      operation = Decree{Rule{own_keyspace, keyspace, all_rights}};
      break;
    default:
      dealing = make_write(pick(random_, {Action::put_string, Action::put_integer, Action::add, Action::add}));
      Step& step = dealing.write.steps[0];
      if (random_.chance(0.3)) step.expected = Version(1);
      needed = step.action == Action::add && step.expected == partition::any_version ? may_add | may_write : may_write;
      operation = dealing.write;
  }
  const bool allowed = keyspace == decreed_keyspace && (rights_.value() & needed) != 0;
  tenant_.deal(tenant_.wrap(keyspace, operation, dealing.shares), [=, this](const Verdict& verdict) {
    const bool denied = verdict.results == std::vector{Result::denied};
    fleet_.record.count(denied ? Feat::denial : Feat::permission);
    if (denied == allowed || (denied && !verdict.value.empty()))
      fleet_.record.fail("access", "operation {} in keyspace {} was {}, with rights {}", operation.index(), keyspace,
                         denied ? "denied" : "allowed", rights_.value_or(0));
  });
}

}  // namespace sherd::byzantine::simulated
