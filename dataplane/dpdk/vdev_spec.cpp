#include "dataplane/dpdk/vdev_spec.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <numeric>
#include <sstream>

#include "base/error.hpp"

namespace sherd {
namespace {

/// As it starts, the tap driver writes two descriptors for each queue into an array of eight.
constexpr uint16_t most_tap_queues = 4;
/// What a slot of a packet socket's ring holds beside the IP packet: the kernel's header, Ethernet's, and a tag.
constexpr uint16_t af_packet_framing_bytes = 84;
constexpr size_t page_bytes = 4096;

std::string_view key_of(std::string_view argument) { return argument.substr(0, argument.find('=')); }

}  // namespace

VdevSpec::VdevSpec(const PortSettings& settings) {
  std::istringstream text(settings.device);
  std::getline(text, name_, ',');
  for (std::string argument; std::getline(text, argument, ',');) arguments_.push_back(argument);

  const auto fits = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  if (!std::ranges::all_of(name_, fits) || name_.find('_') == std::string::npos) {
    throw Error("\"{}\" is not a DPDK virtual device; write one such as net_af_packet0,iface=eth1 or net_tap0,iface=d0",
                settings.device);
  }
  if (is("af_xdp")) throw Error("{} would take all of its interface's traffic; set driver = \"af_xdp\"", name_);
  if (is("tun")) throw Error("{} carries no Ethernet frames; use net_tap", name_);
  if (is("tap")) check_tap_arguments();
  if (is("af_packet")) complete_af_packet_arguments(settings);
}

std::string VdevSpec::arguments() const { return fmt::format("{}", fmt::join(arguments_, ",")); }

std::optional<std::string> VdevSpec::hidden_interface() const {
  return is("af_packet") ? value_of("iface") : std::nullopt;
}

NicDescription VdevSpec::corrected(NicDescription nic) const {
  if (is("tap")) nic.receive_queues = std::min(nic.receive_queues, most_tap_queues);
  // The other end chooses among all the queues that the arguments made. Without limits, they are not yet known.
  if (is("vhost") || is("pcap")) nic.fills_every_queue = nic.receive_queues != UINT16_MAX;
  if (is("af_packet")) {
    nic.receive_queues = number_of("qpairs", 1);
    nic.fills_every_queue = true;
    nic.least_buffer_bytes = number_of("framesz", af_packet_framing_bytes);
    nic.greatest_mtu = nic.least_buffer_bytes - af_packet_framing_bytes;
    nic.hides_jumbo_frames = true;
  }
  return nic;
}

bool VdevSpec::is(std::string_view driver) const {
  return (name_.starts_with("net_") || name_.starts_with("eth_")) && name_.substr(4).starts_with(driver);
}

std::optional<std::string> VdevSpec::value_of(std::string_view key) const {
  const auto found = std::ranges::find(arguments_, key, key_of);
  if (found == arguments_.end()) return std::nullopt;
  return found->substr(std::min(key.size() + 1, found->size()));
}

uint16_t VdevSpec::number_of(std::string_view key, uint16_t least) const {
  const std::string text = value_of(key).value_or("");
  uint16_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || number < least) {
    throw Error("{} cannot have {}={}; give a number from {} to 65535, or leave it out", name_, key, text, least);
  }
  return number;
}

/// Given one argument that it does not know, the driver silently ignores all of them.
void VdevSpec::check_tap_arguments() const {
  constexpr std::array<std::string_view, 4> known{"iface", "mac", "persist", "remote"};
  for (const std::string& argument : arguments_) {
    if (std::ranges::count(known, key_of(argument)) == 0) {
      throw Error("{} has no argument \"{}\"; it takes {}", name_, key_of(argument), fmt::join(known, ", "));
    }
  }
}

void VdevSpec::complete_af_packet_arguments(const PortSettings& settings) {
  if (value_of("iface").value_or("").empty()) throw Error("{0} needs an interface; write {0},iface=NAME", name_);
  const auto add_if_missing = [&](std::string_view key, size_t value) {
    if (!value_of(key)) arguments_.push_back(fmt::format("{}={}", key, value));
  };
  add_if_missing("qpairs", settings.queues);
  add_if_missing("framesz", buffer_bytes_for(settings.mtu));
  // The kernel wants blocks of whole pages, and the driver reckons with no gap at their ends.
  add_if_missing("blocksz", std::lcm(size_t{number_of("framesz", af_packet_framing_bytes)}, page_bytes));
}

}  // namespace sherd
