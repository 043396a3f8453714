#include "dataplane/dpdk/nic_plan.hpp"

#include <catch2/catch.hpp>

#include "dataplane/dpdk/vdev_spec.hpp"

using namespace sherd;
using Catch::Contains;

namespace {

constexpr Offloads every_offload{true, true, true, true, true, true};

NicDescription server_nic() {
  return {.name = "the NIC",
          .receive_queues = 128,
          .transmit_queues = 64,
          .rss = true,
          .greatest_mtu = 9702,
          .least_buffer_bytes = 1024,
          .receive_ring = {64, 4096, 32},
          .transmit_ring = {64, 4096, 32},
          .offloads = every_offload};
}

NicDescription plain_nic() {
  return {.name = "the NIC", .receive_queues = 2, .transmit_queues = 1, .greatest_mtu = 1500};
}

NicPlan best(const NicDescription& nic, const PortSettings& settings) { return plans_for(nic, settings).front(); }

Offloads offloads_numbered(unsigned number) {
  const auto bit = [&](unsigned index) { return (number >> index & 1) != 0; };
  return {bit(0), bit(1), bit(2), bit(3), bit(4), bit(5)};
}

bool among(const Offloads& some, const Offloads& all) {
  const auto flags = {&Offloads::check_ip_checksum, &Offloads::write_ip_checksum, &Offloads::strip_vlan,
                      &Offloads::link_interrupt,    &Offloads::filter_vlan,       &Offloads::scatter};
  return std::ranges::all_of(flags, [&](auto flag) { return all.*flag || !(some.*flag); });
}

VdevSpec spec(const std::string& device, size_t mtu = 1500, uint16_t queues = 1) {
  return VdevSpec({.mtu = mtu, .device = device, .queues = queues});
}

}  // namespace

TEST_CASE("nic plan: offloads are taken where the settings have a use for them") {
  CHECK(best(server_nic(), {}).offloads ==
        Offloads{.check_ip_checksum = true, .write_ip_checksum = true, .link_interrupt = true});
  CHECK(best(server_nic(), {.mtu = 9000, .vlan = 7}).offloads == every_offload);
  CHECK(best(server_nic(), {.offloads = false}).offloads == Offloads{});
  CHECK(best(server_nic(), {.mtu = 9000, .vlan = 7, .offloads = false}).offloads ==
        Offloads{.filter_vlan = true, .scatter = true});
}

TEST_CASE("nic plan: whatever a device offers, all of it is tried first and none of it last") {
  NicDescription nic = server_nic();
  for (unsigned number = 0; number < 64; ++number) {
    CAPTURE(number);
    nic.offloads = offloads_numbered(number);
    const std::vector<NicPlan> plans = plans_for(nic, {.mtu = 9000, .vlan = 7, .queues = 4});
    CHECK(plans.front().offloads == nic.offloads);
    CHECK(plans.back().text() == "1 receive queue and no offloads");
    for (size_t index = 1; index < plans.size(); ++index) {
      CHECK(plans[index] != plans[index - 1]);
      CHECK(among(plans[index].offloads, plans[index - 1].offloads));
      CHECK(plans[index].mbufs() <= plans.front().mbufs());
      CHECK(plans[index].buffer_bytes == plans.front().buffer_bytes);
    }
  }
}

TEST_CASE("nic plan: what only adds speed is given up first") {
  std::vector<std::string> texts;
  for (const NicPlan& plan : plans_for(server_nic(), {.mtu = 9000, .queues = 4})) texts.push_back(plan.text());
  CHECK(texts ==
        std::vector<std::string>{
            "4 receive queues with RSS and offloads (receive checksum, transmit checksum, scatter, link interrupt)",
            "4 receive queues with RSS and offloads (scatter)", "1 receive queue and offloads (scatter)",
            "1 receive queue and no offloads"});
  CHECK(plans_for(plain_nic(), {}).size() == 1);
}

TEST_CASE("nic plan: any number of queues works") {
  for (uint16_t queues = 1; queues <= 64; ++queues) {
    CAPTURE(queues);
    const PortSettings settings{.queues = queues};
    const NicPlan roomy = best(server_nic(), settings);
    CHECK(roomy.receive_queues == queues);
    CHECK(roomy.transmit_queues == queues);
    CHECK(roomy.rss == (queues > 1));
    CHECK(roomy.receive_ring >= 512);
    CHECK(roomy.receive_ring * queues <= std::max(4096, 512 * queues));
    CHECK(queue_notice(server_nic(), settings, roomy).empty());

    const NicPlan tight = best(plain_nic(), settings);
    CHECK(tight.receive_queues == std::min<uint16_t>(queues, 2));
    CHECK(tight.transmit_queues == 1);
    CHECK_FALSE(tight.rss);
    CHECK(queue_notice(plain_nic(), settings, tight) ==
          (queues <= 2 ? "" : "queues is " + std::to_string(queues) + ", but the NIC takes only 2"));
  }
}

TEST_CASE("nic plan: no plan leaves out a queue that frames will come to") {
  NicDescription nic = plain_nic();
  nic.fills_every_queue = true;
  nic.offloads = every_offload;
  for (const NicPlan& plan : plans_for(nic, {.queues = 1})) {
    CHECK(plan.receive_queues == 2);
    CHECK_THAT(queue_notice(nic, {.queues = 1}, plan), Contains("delivers to 2"));
  }
  nic.transmit_queues = 0;
  CHECK_THROWS_WITH(plans_for(nic, {}), Contains("no transmit queue"));
  nic.receive_queues = 0;
  CHECK_THROWS_WITH(plans_for(nic, {}), Contains("no receive queue"));
}

TEST_CASE("nic plan: rings keep to the device's limits") {
  NicDescription nic = server_nic();
  using Case = std::pair<RingLimits, uint16_t>;
  for (const auto& [limits, entries] : {Case{{0, 256, 1}, 256}, Case{{4096, 8192, 8}, 4096}, Case{{0, 4096, 96}, 2112},
                                        Case{{0, 1000, 96}, 960}, Case{{0, 4096, 0}, 2048}}) {
    nic.receive_ring = nic.transmit_ring = limits;
    CHECK(best(nic, {}).receive_ring == entries);
    CHECK(best(nic, {}).transmit_ring == entries);
  }
}

TEST_CASE("nic plan: a buffer holds a whole frame, and a device that takes none so large is refused") {
  for (size_t mtu = 1280; mtu <= 9000; ++mtu) {
    const NicPlan plan = best(server_nic(), {.mtu = mtu});
    REQUIRE(plan.mtu == mtu);
    REQUIRE(plan.buffer_bytes / 1024 * 1024 >= mtu + 14 + 4 + 2 * 4);
    REQUIRE(plan.offloads.scatter == (plan.buffer_bytes > 2048));
  }
  CHECK_THROWS_WITH(plans_for(plain_nic(), {.mtu = 1501}), "the NIC takes an mtu of at most 1500, not 1501; lower mtu");
}

TEST_CASE("vdev spec: af_packet gets the ring that the settings need, unless it is given one") {
  CHECK(spec("net_af_packet0,iface=e0").arguments() == "iface=e0,qpairs=1,framesz=2048,blocksz=4096");
  const VdevSpec jumbo = spec("net_af_packet0,iface=e0", 9000, 3);
  CHECK(jumbo.arguments() == "iface=e0,qpairs=3,framesz=9216,blocksz=36864");
  CHECK(jumbo.hidden_interface() == "e0");
  CHECK(best(jumbo.corrected(plain_nic()), {.mtu = 9000}).mtu == 1500);

  const NicDescription given = spec("eth_af_packet0,framesz=4096,iface=e0,qpairs=2").corrected(plain_nic());
  CHECK(best(given, {}).buffer_bytes == 4096);
  CHECK(best(given, {}).receive_queues == 2);
  CHECK_THROWS_WITH(plans_for(given, {.mtu = 9000}), Contains("at most 4012"));
}

TEST_CASE("vdev spec: other drivers keep their arguments") {
  const VdevSpec virtio = spec("virtio_user0,path=/run/a b,queues=2");
  CHECK(virtio.name() == "virtio_user0");
  CHECK(virtio.arguments() == "path=/run/a b,queues=2");
  CHECK(best(virtio.corrected(server_nic()), {.queues = 9}) == best(server_nic(), {.queues = 9}));
  CHECK_FALSE(spec("net_tap0,iface=d0,persist").hidden_interface());
  CHECK(best(spec("net_tap0").corrected(server_nic()), {.queues = 9}).receive_queues == 4);
  CHECK(best(spec("net_vhost0,iface=s,queues=2").corrected(plain_nic()), {}).receive_queues == 2);
  CHECK(best(spec("net_vhost0,iface=s,queues=2").corrected({}), {}).receive_queues == 1);
}

TEST_CASE("vdev spec: mistakes are named") {
  for (const char* wrong : {"eth0", "0000:3b:00.0", ",iface=e0", "net_tap0 iface=d0"}) {
    CHECK_THROWS_WITH(spec(wrong), Contains("is not a DPDK virtual device"));
  }
  CHECK_THROWS_WITH(spec("net_af_packet0"), Contains("iface=NAME"));
  CHECK_THROWS_WITH(spec("net_af_packet0,iface"), Contains("iface=NAME"));
  CHECK_THROWS_WITH(spec("net_af_packet0,iface=e0,framesz=2k"), Contains("cannot have framesz=2k"));
  CHECK_THROWS_WITH(spec("net_af_packet0,iface=e0,qpairs=0").corrected({}), Contains("cannot have qpairs=0"));
  CHECK_THROWS_WITH(spec("net_tap0,ifase=d0"), Contains("no argument \"ifase\""));
  CHECK_THROWS_WITH(spec("net_tun0"), Contains("use net_tap"));
  CHECK_THROWS_WITH(spec("net_af_xdp0,iface=e0"), Contains("driver = \"af_xdp\""));
}
