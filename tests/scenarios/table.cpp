#include "tests/scenarios/table.hpp"

#include <sstream>

#include "controlplane/framing.hpp"
#include "sharing/split.hpp"

namespace sherd::sim {

using namespace partition;

namespace {

constexpr HostId dealer_host = 200;
const TenantId tenant = tenant_named(default_tenant);

Tag tag_of(char key) { return {static_cast<uint8_t>(key)}; }

}  // namespace

Table::Table(const Cluster& cluster, Rounds rounds)
    : simulation(cluster), network_(simulation.network.open_control(dealer_host, {Authority::administrator, "admin"})) {
  for (Host& host : simulation.hosts) host.config.tuning.fast_rounds = rounds == Rounds::fast;
}

void Table::begin() {
  simulation.start_all();
  if (!run_until([&] { return leader() == &simulation.host("t1"); })) throw Error("t1 does not lead");
}

void Table::pump() {
  const bool ping = simulation.clock.now() >= ping_at_;
  if (ping) ping_at_ = simulation.clock.now() + 250ms;
  for (Host& host : simulation.hosts) {
    std::unique_ptr<ControlChannel>& line = lines_[host.name()];
    if (!line || !line->closed().empty()) {
      if (!host.running()) continue;
      line = std::make_unique<ControlChannel>(network_->connect(address_of(host.id)));
      line->set_frame_limit(dealer_frame_bytes);
      send_on(*line, Greeting{.from = DealerGreeting{}});
    }
    if (ping) send_on(*line, FromDealer{Ping{}});
    line->flush();
    while (const std::optional<ToDealer> message = receive_on<ToDealer>(*line)) {
      if (const auto* bulletin = std::get_if<Bulletin>(&*message)) bulletins[host.name()] = *bulletin;
      if (const auto* answer = std::get_if<Answer>(&*message); answer != nullptr && answer->ticket == ticket_)
        answers_[host.name()] = *answer;
      const auto* outcome = std::get_if<Outcome>(&*message);
      if (outcome != nullptr && !outcome->expired &&
          std::ranges::all_of(outcome->results, [](Result result) { return result == Result::done; }))
        done.push_back({{tenant, outcome->session}, outcome->sequence});
    }
  }
}

bool Table::run_until(const std::function<bool()>& is_over, Duration longest) {
  const Instant end = simulation.clock.now() + longest;
  for (pump(); !is_over(); pump()) {
    if (simulation.clock.now() >= end) return false;
    simulation.run_for(2ms);
  }
  return true;
}

void Table::run_for(Duration duration) {
  run_until([] { return false; }, duration);
}

void Table::send(const std::string& name, const FromDealer& message) {
  send_on(*lines_.at(name), message);
  lines_.at(name)->flush();
}

Table::Card Table::deal(Session session, uint64_t sequence, std::vector<Step> steps, const std::string& bodies,
                        const std::vector<Element>& elements) {
  const Cluster& cluster = leader()->node().depot().era()->charter.cluster;
  const Bytes docket =
      encode(Docket{simulation.random.draw<Id>(), cluster.epoch, session, sequence, sequence - 1, std::move(steps)});
  Card card{{{tenant, session}, sequence}, Entry::of(Dealt{tenant, docket}).id};
  std::vector<uint8_t> xs;
  for (const NodeId voter : cluster.voters()) xs.push_back(cluster.member(voter).x);
  const auto dealing = Dealing::fresh(Scheme::shamir, cluster.threshold, {Bytes::copy_of(bytes_of(bodies))},
                                      CoefficientSource::aes_ctr, simulation.random);
  const auto shares = deal_elements(elements, cluster.threshold, xs, simulation.random);
  auto own = shares.begin();
  for (const NodeId voter : cluster.voters()) {
    const Member& member = cluster.member(voter);
    card.deals[member.name] = {docket, {dealing->share_for(member.x), *own++}, static_cast<uint8_t>(xs.size())};
  }
  return card;
}

Session Table::open_session() {
  const Session session{holder(leader()->name()).applied(), simulation.random.draw<uint64_t>()};
  const Card card = deal(session, 1, {}, "", {});
  hand(card, those([](const Holder&) { return true; }));
  if (!run_until([&] { return is_done(card); })) throw Error("the session was not registered");
  return session;
}

Table::Card Table::put(char key, const std::string& value) {
  return deal(open_session(), 2, {{tag_of(key), Action::put_string, true, {}, static_cast<uint32_t>(value.size())}},
              value, {});
}

Table::Card Table::add(char key, int64_t amount, int times) {
  const auto count = static_cast<size_t>(times);
  return deal(open_session(), 2, std::vector<Step>(count, {tag_of(key), Action::add, true, {}, 1}),
              std::string(count, key), std::vector(count, Element::of(amount)));
}

void Table::await_fast_round() {
  if (!run_until([&] { return leader() != nullptr && leader()->node().depot().replica()->in_fast_round(); }))
    throw Error("no fast round opened");
  run_for(4ms);
}

void Table::hand(const Card& card, const std::string& to) {
  for (const Host* host : hosts(to)) send(host->name(), card.deals.at(host->name()));
  run_for(4ms);
}

bool Table::is_done(const Card& card) const { return std::ranges::count(done, card.origin) != 0; }

std::string Table::read(char key) {
  std::vector<uint8_t> points;
  std::vector<Sighting> sightings;
  const auto has_enough = [&] {
    if (leader() == nullptr) return false;
    const Cluster& cluster = leader()->node().depot().era()->charter.cluster;
    NodeSet confirmers;
    points.clear();
    sightings.clear();
    for (const auto& [name, answer] : answers_) {
      confirmers.add(cluster.find(name)->id);
      if (!answer.current || !answer.sightings.at(0).held || points.size() == cluster.threshold) continue;
      points.push_back(cluster.find(name)->x);
      sightings.push_back(answer.sightings.front());
    }
    return Quorums(cluster).is_q2(confirmers) && points.size() == cluster.threshold;
  };
  for (int tries = 0; tries == 0 || !run_until(has_enough, 200ms); ++tries) {
    if (tries == 100) return "(no answer)";
    answers_.clear();
    if (leader() != nullptr) send(leader()->name(), Read{++ticket_, {}, {{tag_of(key)}}});
  }
  if (sightings.front().kind == Kind::absent) return "(nil)";
  std::vector<HeldShare> bodies;
  Element sum;
  for (size_t index = 0; index < points.size(); ++index) {
    bodies.push_back({points[index], sightings[index].body});
    sum = sum + element_weights(points, 0)[index] * sightings[index].integer;
  }
  if (sightings.front().kind == Kind::integer) return sum.integer() ? std::to_string(*sum.integer()) : "(garbage)";
  const SplitShape shape{Scheme::shamir, static_cast<unsigned>(points.size()), bodies.front().share.bytes.size()};
  return std::string(text_of(combine(shape, bodies).bytes.view()));
}

std::vector<Host*> Table::hosts(const std::string& names) {
  std::vector<Host*> named;
  std::istringstream list(names);
  for (std::string name; list >> name;) named.push_back(&simulation.host(name));
  return named;
}

void Table::separate(const std::string& some, const std::string& others) {
  for (const Host* one : hosts(some)) {
    for (const Host* other : hosts(others)) simulation.network.block(one->id, other->id, true);
  }
}

const Holder& Table::holder(const std::string& name) { return *simulation.host(name).node().depot().holder(); }

const Record* Table::record(const std::string& name, char key) {
  return holder(name).state().catalog().find({tenant, tag_of(key)});
}

std::string Table::those(const std::function<bool(const Holder&)>& test) {
  std::string names;
  for (Host& host : simulation.hosts) {
    const Holder* own = host.running() ? host.node().depot().holder() : nullptr;
    if (own != nullptr && test(*own)) names += (names.empty() ? "" : " ") + host.name();
  }
  return names;
}

Host* Table::leader() {
  for (Host& host : simulation.hosts) {
    const partition::Replica* replica = host.running() && !host.paused ? host.node().depot().replica() : nullptr;
    if (replica != nullptr && replica->leading() != Ballot{}) return &host;
  }
  return nullptr;
}

}  // namespace sherd::sim
