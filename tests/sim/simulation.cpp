#include "tests/sim/simulation.hpp"

#include <algorithm>
#include <cstdlib>

#include "base/error.hpp"
#include "link/aead/gcm.hpp"

namespace sherd::sim {
namespace {

/// What a round in which some stage did work is taken to cost.
constexpr Duration round_time = 10us;

}  // namespace

Cluster make_cluster(unsigned trusted, unsigned untrusted, unsigned threshold) {
  Cluster cluster{.id = {1}, .threshold = static_cast<uint8_t>(threshold)};
  for (unsigned index = 1; index <= trusted + untrusted; ++index) {
    const std::string name = index <= trusted ? fmt::format("t{}", index) : fmt::format("u{}", index - trusted);
    const auto number = static_cast<uint8_t>(index);
    cluster.members.push_back({.id = NodeId(number),
                               .name = name,
                               .trusted = index <= trusted,
                               .x = number,
                               .provider = name,
                               .folder = {number}});
  }
  return cluster;
}

Simulation::Simulation(const Cluster& members, uint64_t seed) : Simulation(members, seed, make_aead_source()) {}

Simulation::Simulation(const Cluster& members, uint64_t seed, std::unique_ptr<AeadSource> cipher_source)
    : cluster(members), random(seed), ciphers(std::move(cipher_source)) {
  log::configure("simulation", std::getenv("SHERD_TEST_LOG") != nullptr ? log::Level::debug : log::Level::off);
  for (const Member& member : cluster.members) add_host(member.id.value, member.id, as_laid_out());
}

Wish Simulation::as_laid_out() const {
  Wish listed{cluster};
  for (const Member& each : cluster.members) listed.controls.emplace_back(address_of(each.id.value));
  return listed;
}

Host& Simulation::add_host(HostId id, NodeId member, const Wish& listed) {
  NodeConfig config{.self = member, .cluster = listed.cluster};
  for (size_t place = 0; place < listed.controls.size(); ++place)
    config.control_addresses[listed.cluster.members[place].id] = listed.controls[place];
  return hosts.emplace_back(id, std::move(config), network, random, *ciphers);
}

Host& Simulation::host(std::string_view name) {
  const auto found = std::ranges::find_if(hosts, [&](const Host& each) { return each.name() == name; });
  SHERD_ASSERT(found != hosts.end());
  return *found;
}

Host& Simulation::clone(std::string_view name) { return add_host(next_id(), host(name).config.self, as_laid_out()); }

Host& Simulation::add_recovered(std::string name) {
  return add_recovered(std::move(name), first_charter(cluster, hosts.front().config.control_addresses));
}

Host& Simulation::add_recovered(std::string name, const Charter& kit) {
  Host& added = add_host(next_id(), recovery_seat, {kit.cluster, kit.renewal().controls});
  added.config.recovered_name = std::move(name);
  return added;
}

Host& Simulation::add_newcomer(Wish& wish, size_t place, Member member) {
  member.folder = {static_cast<uint8_t>(next_id())};
  wish.controls.resize(std::max(wish.controls.size(), place + 1));
  wish.cluster.members.resize(wish.controls.size());
  wish.controls[place] = address_of(next_id());
  wish.cluster.members[place] = member;
  return add_host(next_id(), member.id, wish);
}

void Simulation::start_all() {
  for (Host& each : hosts) {
    if (!each.running()) each.start();
  }
}

bool Simulation::run_until(const std::function<bool()>& done, Duration longest) {
  const Instant end = clock.now() + longest;
  while (!done()) {
    const Instant now = clock.now();
    if (now >= end) return false;
    bool busy = false;
    for (Host& each : hosts) busy |= each.poll(now);
    // As on a real host, an idle node is woken only by its deadline or by an arrival.
    Instant next = busy ? now : std::min(end, network.next_arrival());
    for (const Host& each : hosts) next = std::min(next, each.deadline());
    if (!busy && done()) break;
    clock.advance_to(std::max(next, now + round_time));
  }
  return true;
}

void Simulation::run_for(Duration duration) {
  run_until([] { return false; }, duration);
}

Host* Simulation::leader() {
  Host* found = nullptr;
  for (Host& each : hosts) {
    if (!each.running() || each.paused || !each.member().trusted || each.status().role != Role::leader) continue;
    const auto rank = [](const Host& host) { return std::pair(host.charter()->epoch(), host.status().leader); };
    if (found == nullptr || rank(each) > rank(*found)) found = &each;
  }
  return found;
}

Host& Simulation::await_leader() {
  if (!run_until([&] { return leader() != nullptr; })) throw Error("no leader was elected");
  return *leader();
}

std::string Simulation::await(Client& client) {
  std::optional<std::string> reply;
  if (!run_until([&] { return reply || (reply = client.reply()); })) throw Error("no reply came");
  return *reply;
}

std::string Simulation::call(Client& client, const std::vector<std::string>& command) {
  client.send(command);
  return await(client);
}

void Simulation::isolate(const Host& one) {
  for (const Host& other : hosts) {
    network.block(one.id, other.id, true);
    network.block(other.id, one.id, true);
  }
}

uint64_t counter(const NodeStatus& status, std::string_view name) {
  const auto found = std::ranges::find(status.counters, name, &Counter::name);
  SHERD_ASSERT(found != status.counters.end());
  return found->value;
}

}  // namespace sherd::sim
