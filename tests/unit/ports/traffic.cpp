#include "tests/unit/ports/traffic.hpp"

#include <spawn.h>
#include <sys/wait.h>

#include <algorithm>
#include <catch2/catch.hpp>
#include <sstream>

#include "base/error.hpp"
#include "link/udp/network_namespace.hpp"

namespace sherd::testing {

Address address_of(std::string_view text) { return Address::parse(text).value(); }

std::string datagram(size_t number, size_t size) {
  std::string bytes = fmt::format("{}/{};", number, size);
  while (bytes.size() < size) bytes += bytes;
  bytes.resize(size);
  return bytes;
}

Datagrams datagrams(size_t first, size_t count, const std::vector<size_t>& sizes) {
  Datagrams made(count);
  for (size_t index = 0; index < count; ++index) made[index] = datagram(first + index, sizes[index % sizes.size()]);
  return made;
}

std::vector<Packet> packets_of(DatagramPort& port, const Datagrams& contents) {
  std::vector<Packet> packets;
  REQUIRE(port.allocate(contents.size(), packets));
  for (size_t index = 0; index < contents.size(); ++index) {
    std::memcpy(packets[index].data(), contents[index].data(), contents[index].size());
    packets[index].resize(contents[index].size());
  }
  return packets;
}

void send(DatagramPort& port, const Address& to, const std::vector<Packet>& packets) {
  std::vector<const Packet*> pointers(packets.size());
  std::ranges::transform(packets, pointers.begin(), [](const Packet& packet) { return &packet; });
  port.send(to, pointers);
}

Datagrams Traffic::collect(DatagramPort& receiver, size_t count, DatagramPort& sender, Duration patience) {
  Datagrams arrived;
  for (const Instant deadline = clock_.now() + patience; arrived.size() < count && clock_.now() < deadline;) {
    const std::span<const MutableBytes> burst = receiver.receive();
    for (const MutableBytes bytes : burst) {
      arrived.emplace_back(text_of(bytes));
      std::memset(bytes.data(), '#', bytes.size());
    }
    if (!burst.empty()) continue;
    if (&sender != &receiver && !sender.receive().empty()) FAIL("a datagram went back to its sender");
    loop.turn(1ms);
  }
  return arrived;
}

bool Traffic::delivers(DatagramPort& from, DatagramPort& to, const Datagrams& contents) {
  send(from, to.address(), packets_of(from, contents));
  const Datagrams arrived = collect(to, contents.size(), from);
  if (arrived.size() != contents.size()) UNSCOPED_INFO(arrived.size() << " of " << contents.size() << " arrived");
  return same_in_any_order(arrived, contents);
}

bool same_in_any_order(Datagrams one, Datagrams other) {
  std::ranges::sort(one);
  std::ranges::sort(other);
  return one == other;
}

void check_sizes_both_ways(Traffic& traffic, DatagramPort& one, DatagramPort& other) {
  const size_t largest = one.largest_datagram();
  const std::vector<std::vector<size_t>> mixes{
      {largest}, {64}, {0}, {1}, {largest, largest, largest, 100}, {100, 200, 200, 0, 17, largest, 18, 18}};
  for (const std::vector<size_t>& sizes : mixes) {
    CAPTURE(sizes);
    REQUIRE(traffic.delivers(one, other, datagrams(0, 70, sizes)));
    REQUIRE(traffic.delivers(other, one, datagrams(70, 70, sizes)));
  }
}

void check_sending_again(Traffic& traffic, DatagramPort& from, DatagramPort& to) {
  const Datagrams contents = datagrams(0, 20, {from.largest_datagram(), 90});
  const std::vector<Packet> held = packets_of(from, contents);
  Datagrams twice = contents;
  twice.insert(twice.end(), contents.begin(), contents.end());
  for (size_t round = 0; round < 30; ++round) {
    send(from, to.address(), held);
    send(from, to.address(), held);
    REQUIRE(same_in_any_order(traffic.collect(to, twice.size(), from), twice));
    // Had the port let go of a held packet, one of these would land on it.
    REQUIRE(traffic.delivers(from, to, datagrams(1000 + round, 50, {300})));
    REQUIRE(traffic.delivers(to, from, datagrams(2000 + round, 50, {300})));
  }
}

void check_allowance(Traffic& traffic, DatagramPort& port, DatagramPort& peer, size_t packets) {
  std::vector<Packet> held;
  REQUIRE(port.allocate(packets - 2, held));
  CHECK_FALSE(port.allocate(3, held));
  CHECK(held.size() == packets - 2);
  REQUIRE(port.allocate(2, held));
  CHECK_FALSE(port.allocate(1, held));

  const auto mark = [&](size_t index) { return datagram(index, port.largest_datagram()); };
  for (size_t index = 0; index < packets; ++index) {
    std::memcpy(held[index].data(), mark(index).data(), port.largest_datagram());
  }
  for (size_t round = 0; round < 50; ++round) REQUIRE(traffic.delivers(peer, port, datagrams(round, 100, {200})));
  size_t spoiled = 0;
  for (size_t index = 0; index < packets; ++index) {
    spoiled += text_of({held[index].data(), port.largest_datagram()}) != mark(index) ? 1 : 0;
  }
  CHECK(spoiled == 0);

  held.pop_back();
  CHECK(port.allocate(1, held));
}

void check_long_run(Traffic& traffic, DatagramPort& from, DatagramPort& to, size_t packets) {
  const Datagrams contents = datagrams(0, 100, {40, 40, 40, 700});
  for (size_t round = 0; round < 250; ++round) REQUIRE(traffic.delivers(from, to, contents));
  for (DatagramPort* port : {&from, &to}) {
    std::vector<Packet> all;
    CHECK(port->allocate(packets, all));
  }
}

void ip(const std::string& network_namespace, const std::string& arguments) {
  REQUIRE_FALSE(network_namespace.empty());
  std::vector<std::string> words{"ip"};
  std::istringstream text(arguments);
  for (std::string word; text >> word;) words.push_back(word);
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  const NamespaceVisit visit(network_namespace);
  pid_t child = 0;
  int status = -1;
  CAPTURE(arguments);
  REQUIRE(posix_spawnp(&child, "ip", nullptr, nullptr, pointers.data(), environ) == 0);
  REQUIRE(waitpid(child, &status, 0) == child);
  REQUIRE(status == 0);
}

bool can_make_namespaces() {
  try {
    make_network_namespace();
    return true;
  } catch (const Error& error) {
    WARN("skipped: " << error.what());
    return false;
  }
}

}  // namespace sherd::testing
