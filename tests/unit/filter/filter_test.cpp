// The XDP program's rules that depend on where the dataplane stands, and IPv6. tests/system/test_wire.py has the rest.
#include <bpf/bpf.h>
#include <sodium/crypto_shorthash_siphash24.h>
#include <unistd.h>

#include <catch2/catch.hpp>
#include <thread>

#include "bpf/filter_maps.h"
#include "bpf/xdp_filter.hpp"
#include "link/datagram.hpp"
#include "tests/unit/ports/frames.hpp"

namespace sherd {
namespace {

using testing::Frame;

constexpr NodeId peer{3};
constexpr LinkKeys keys{.link_id = 0x123403, .filter = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16}};

bool may_load() {
  if (geteuid() != 0) WARN("skipped: loading a BPF program needs root");
  return geteuid() == 0;
}

struct Rig {
  explicit Rig(FilterSettings settings = {.enabled = true}, const char* address = "198.18.0.1:7400")
      : filter(Address::parse(address).value(), settings) {
    filter.open_link(peer, keys);
  }

  std::string datagram(MessageKind kind, uint32_t round, uint64_t slot = 0, uint32_t epoch = 1) {
    const uint64_t sequence = kind >= MessageKind::accept ? fragments++ : signal_flag | signals++;
    ClearHeader header{wire_version, kind, sealed_log.value, keys.link_id, sequence, slot, round, epoch};
    crypto_shorthash_siphash24(header.filter_tag.data(), reinterpret_cast<const uint8_t*>(&header),
                               offsetof(ClearHeader, filter_tag), keys.filter.data());
    return std::string(reinterpret_cast<const char*>(&header), sizeof header) + std::string(Aead::tag_bytes, 't');
  }

  bool passes(const Frame& frame) const {
    bpf_test_run_opts run{
        .sz = sizeof run, .data_in = frame.data(), .data_size_in = static_cast<uint32_t>(frame.size())};
    REQUIRE(bpf_prog_test_run_opts(filter.descriptor(), &run) == 0);
    return run.retval == XDP_PASS;
  }
  bool passes(const std::string& payload) const { return passes(testing::udp_frame(payload)); }

  /// Of many votes in quick succession.
  int votes_dropped(uint32_t round, uint64_t slot) {
    int dropped = 0;
    for (int vote = 0; vote < 500; ++vote) dropped += passes(datagram(MessageKind::accepted, round, slot)) ? 0 : 1;
    return dropped;
  }

  XdpFilter filter;
  uint64_t fragments = 0;
  uint64_t signals = 0;
};

/// From :: to 2001:db8::`host`, port 7400.
Frame ipv6_frame(const std::string& payload, uint8_t host = 1, uint8_t next_header = 17) {
  Frame frame(14 + 40 + 8);
  testing::set_16(frame, 12, 0x86dd);
  frame[14] = 0x60;
  testing::set_16(frame, 18, 8 + payload.size());
  frame[20] = next_header;
  testing::set_16(frame, 38, 0x2001);
  testing::set_16(frame, 40, 0xdb8);
  frame[53] = host;
  testing::set_16(frame, 56, 7400);
  testing::set_16(frame, 58, 8 + payload.size());
  frame.insert(frame.end(), payload.begin(), payload.end());
  return frame;
}

TEST_CASE("only accepts below the promise are stale, and only until their sender campaigns again") {
  if (!may_load()) return;
  Rig rig;
  rig.filter.follow({sealed_log, Epoch(1), 5});
  const std::string stale = rig.datagram(MessageKind::accept, 4);
  CHECK_FALSE(rig.passes(stale));
  // Its heartbeat must be answered, or it would not learn that it is deposed.
  CHECK(rig.passes(rig.datagram(MessageKind::commit, 4)));
  CHECK(rig.passes(rig.datagram(MessageKind::accept, 4, 0, 2)));
  rig.filter.follow({sealed_log, Epoch(1), 6});
  CHECK_FALSE(rig.passes(rig.datagram(MessageKind::plain, 4)));
  CHECK(rig.passes(rig.datagram(MessageKind::prepare, 7)));
  CHECK(rig.passes(stale));
  rig.filter.follow({sealed_log, Epoch(1), 7});
  CHECK(rig.passes(rig.datagram(MessageKind::accept, 7)));
}

TEST_CASE("a fragment may come again, until the window has moved past it") {
  if (!may_load()) return;
  Rig rig;
  const std::string first = rig.datagram(MessageKind::accept, 1);
  CHECK(rig.passes(first));
  const auto repeats_passed = [&] {
    int passed = 0;
    for (int replay = 0; replay < 500; ++replay) passed += rig.passes(first) ? 1 : 0;
    return passed;
  };
  CHECK(repeats_passed() == 500);
  rig.filter.received_below(peer, 1);
  CHECK(repeats_passed() < 500);
  for (size_t index = 1; index < window_fragments; ++index) REQUIRE(rig.passes(rig.datagram(MessageKind::accept, 1)));
  std::this_thread::sleep_for(10ms);
  CHECK(rig.passes(first));
  CHECK(rig.passes(rig.datagram(MessageKind::accept, 1)));
  std::this_thread::sleep_for(10ms);
  CHECK_FALSE(rig.passes(first));

  rig.filter.open_link(peer, keys);
  CHECK(repeats_passed() == 500);
  rig.filter.close_link(peer);
  CHECK_FALSE(rig.passes(rig.datagram(MessageKind::accept, 1)));
}

TEST_CASE("what the program wrote for the last link, as it was being replaced, does not hold up the next") {
  if (!may_load()) return;
  Rig rig;
  std::array<uint32_t, 8> maps{};
  bpf_prog_info program{.nr_map_ids = maps.size(), .map_ids = reinterpret_cast<uintptr_t>(maps.data())};
  uint32_t size = sizeof program;
  REQUIRE(bpf_obj_get_info_by_fd(rig.filter.descriptor(), &program, &size) == 0);
  Descriptor links;
  for (const uint32_t id : std::span(maps).first(program.nr_map_ids)) {
    Descriptor map(bpf_map_get_fd_by_id(id));
    bpf_map_info info{};
    size = sizeof info;
    REQUIRE(bpf_obj_get_info_by_fd(map.get(), &info, &size) == 0);
    if (info.name == std::string_view("links_map")) links = std::move(map);
  }
  const uint32_t index = peer.value;
  filter_link link{};
  REQUIRE(bpf_map_lookup_elem(links.get(), &index, &link) == 0);
  link.fragments[0] = {.after = 100'000'000, .link_id = keys.link_id + 0x100};
  link.fragments[1] = {.after = 100'000'000, .link_id = keys.link_id};
  REQUIRE(bpf_map_update_elem(links.get(), &index, &link, BPF_ANY) == 0);
  CHECK(rig.passes(rig.datagram(MessageKind::accept, 1)));
  CHECK_FALSE(rig.passes(rig.datagram(MessageKind::accept, 1)));
}

TEST_CASE("only votes that decide nothing are pruned, and never all of them") {
  if (!may_load()) return;
  const bool prunes = GENERATE(false, true);
  Rig rig({.enabled = true, .prune_votes = prunes});
  rig.filter.follow({sealed_log, Epoch(1), 5, Slot(10)});
  CHECK(rig.votes_dropped(5, 11) == 0);
  CHECK(rig.votes_dropped(4, 10) == 0);
  CHECK((rig.votes_dropped(5, 10) > 0) == prunes);
  CHECK(rig.passes(rig.datagram(MessageKind::reject, 5)));
  std::this_thread::sleep_for(10ms);
  CHECK(rig.passes(rig.datagram(MessageKind::accepted, 5, 10)));
  rig.filter.follow({sealed_log, Epoch(1), 5});
  CHECK(rig.votes_dropped(5, 0) == 0);
}

TEST_CASE("an IPv6 port is filtered, and nothing else is") {
  if (!may_load()) return;
  Rig rig({.enabled = true}, "[2001:db8::1]:7400");
  const std::string good = rig.datagram(MessageKind::commit, 1);
  std::string forged = good;
  forged[16] ^= 1;
  CHECK_FALSE(rig.passes(ipv6_frame(forged)));
  CHECK_FALSE(rig.passes(ipv6_frame(good.substr(0, 55))));
  CHECK(rig.passes(ipv6_frame(good)));
  CHECK(rig.passes(ipv6_frame(forged, 2)));
  CHECK(rig.passes(ipv6_frame(forged, 1, 44)));
  CHECK(rig.passes(forged));
}

}  // namespace
}  // namespace sherd
