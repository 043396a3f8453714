#include "dataplane/dpdk/nic_plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "base/error.hpp"

namespace sherd {
namespace {

constexpr size_t usual_mtu = 1500;
/// Every NIC can put this much in one buffer.
constexpr size_t usual_buffer_bytes = 2048;

constexpr size_t largest_ring = 2048;
/// Many queues share this many entries, down to the smallest ring, so that memory does not grow with each one.
constexpr size_t receive_entries = 4096;
constexpr size_t smallest_ring = 512;

size_t round_up(size_t value, size_t unit) { return (value + unit - 1) / unit * unit; }

uint16_t ring_within(const RingLimits& limits, size_t wanted) {
  const size_t unit = std::max<size_t>(limits.multiple_of, 1);
  const size_t entries = round_up(std::max<size_t>(wanted, limits.least), unit);
  return static_cast<uint16_t>(std::min(entries, limits.most / unit * unit));
}

Offloads essential(const Offloads& offloads) {
  return {.filter_vlan = offloads.filter_vlan, .scatter = offloads.scatter};
}

Offloads negotiate(const Offloads& offered, const PortSettings& settings) {
  Offloads chosen = settings.offloads ? offered : essential(offered);
  if (settings.vlan == 0) chosen.strip_vlan = chosen.filter_vlan = false;
  // A device does not say how much of a large buffer it can fill, so it may scatter whenever it could need to.
  if (buffer_bytes_for(settings.mtu) <= usual_buffer_bytes) chosen.scatter = false;
  return chosen;
}

NicPlan best_plan(const NicDescription& nic, const PortSettings& settings) {
  const uint16_t queues =
      nic.fills_every_queue ? nic.receive_queues : std::clamp<uint16_t>(settings.queues, 1, nic.receive_queues);
  const size_t ring = std::clamp(std::bit_floor(receive_entries / queues), smallest_ring, largest_ring);
  return {.receive_queues = queues,
          .transmit_queues = std::min(queues, nic.transmit_queues),
          .rss = nic.rss && queues > 1,
          .receive_ring = ring_within(nic.receive_ring, ring),
          .transmit_ring = ring_within(nic.transmit_ring, largest_ring),
          .mtu = nic.hides_jumbo_frames ? std::min(settings.mtu, usual_mtu) : settings.mtu,
          .buffer_bytes = std::max(buffer_bytes_for(settings.mtu), nic.least_buffer_bytes),
          .offloads = negotiate(nic.offloads, settings)};
}

}  // namespace

// Drivers stage mbufs beside a receive ring, and some keep a second ring.
size_t NicPlan::mbufs() const { return size_t{2} * receive_queues * receive_ring + transmit_ring; }

std::string NicPlan::text() const {
  std::vector<std::string_view> names;
  if (offloads.check_ip_checksum) names.emplace_back("receive checksum");
  if (offloads.write_ip_checksum) names.emplace_back("transmit checksum");
  if (offloads.strip_vlan) names.emplace_back("VLAN strip");
  if (offloads.filter_vlan) names.emplace_back("VLAN filter");
  if (offloads.scatter) names.emplace_back("scatter");
  if (offloads.link_interrupt) names.emplace_back("link interrupt");
  const std::string queues = receive_queues == 1
                                 ? "1 receive queue"
                                 : fmt::format("{} receive queues {} RSS", receive_queues, rss ? "with" : "without");
  if (names.empty()) return queues + " and no offloads";
  return fmt::format("{} and offloads ({})", queues, fmt::join(names, ", "));
}

size_t buffer_bytes_for(size_t mtu) {
  constexpr size_t framing_bytes = 128;
  // Drivers round a buffer's size down to whole KiB.
  return std::max(round_up(mtu + framing_bytes, 1024), usual_buffer_bytes);
}

std::vector<NicPlan> plans_for(const NicDescription& nic, const PortSettings& settings) {
  if (nic.receive_queues == 0 || nic.transmit_queues == 0) {
    throw Error("{} has no {} queue; check the arguments in device", nic.name,
                nic.receive_queues == 0 ? "receive" : "transmit");
  }
  if (settings.mtu > nic.greatest_mtu) {
    throw Error("{} takes an mtu of at most {}, not {}; lower mtu", nic.name, nic.greatest_mtu, settings.mtu);
  }
  NicPlan plan = best_plan(nic, settings);
  std::vector<NicPlan> plans{plan};
  const auto fall_back = [&] {
    if (plan != plans.back()) plans.push_back(plan);
  };
  plan.offloads = essential(plan.offloads);
  fall_back();
  plan.rss = false;
  if (!nic.fills_every_queue) plan.receive_queues = plan.transmit_queues = 1;
  fall_back();
  plan.offloads = {};
  fall_back();
  return plans;
}

std::string queue_notice(const NicDescription& nic, const PortSettings& settings, const NicPlan& plan) {
  if (plan.receive_queues == settings.queues) return "";
  if (plan.receive_queues > settings.queues) {
    return fmt::format("queues is {}, but {} delivers to {}, so all of those are polled", settings.queues, nic.name,
                       plan.receive_queues);
  }
  return fmt::format("queues is {}, but {} takes only {}", settings.queues, nic.name, plan.receive_queues);
}

}  // namespace sherd
