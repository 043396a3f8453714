#include <net/if.h>
#include <net/if_arp.h>
#include <sys/ioctl.h>

// After the C library's, whose definitions these then leave alone.
#include <linux/ethtool.h>
#include <linux/genetlink.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>

#include <algorithm>

#include "base/error.hpp"
#include "cli/doctor/netlink.hpp"
#include "cli/doctor/ssh_sessions.hpp"
#include "cli/doctor/survey.hpp"

namespace sherd::cli::doctor {
namespace {

/// From <linux/netdev.h>, which came with Linux 6.3 and so is not in Debian 12.
namespace netdev {
constexpr uint8_t get_device = 1;
constexpr uint16_t index = 1;
constexpr uint16_t xdp_features = 3;
constexpr uint64_t basic = 1;
constexpr uint64_t redirect = 2;
constexpr uint64_t zero_copy = 8;
}  // namespace netdev

std::string text_in(std::string_view bytes) { return std::string(bytes.substr(0, bytes.find('\0'))); }

class NetworkSurvey {
 public:
  NetworkSurvey(Facts& facts, const std::string& prefix) : facts_(facts), prefix_(prefix) {}

  void run() {
    dump(RTM_GETLINK, pack(ifinfomsg{}), &NetworkSurvey::take_link);
    for (const auto& [lower, upper] : stacked_) {
      if (names_.contains(upper)) add(lower, "under", names_.at(upper));
    }
    for (const auto& [index, name] : names_) ask_driver(index, name);
    ask_xdp_features();
    dump(RTM_GETADDR, pack(ifaddrmsg{}), &NetworkSurvey::take_address);
    dump(RTM_GETROUTE, pack(rtmsg{}), &NetworkSurvey::take_route);
    for (const SshSession& session : find_ssh_sessions()) take_session(session);
  }

 private:
  void add(int index, std::string_view key, const std::string& value) {
    if (!names_.contains(index)) return;
    const std::string name = fmt::format("{}/{}/{}", prefix_, names_.at(index), key);
    if (std::ranges::count(facts_.all(name), value) == 0) facts_.add(name, value);
  }

  void dump(uint16_t type, const std::string& header, void (NetworkSurvey::*take)(std::string_view)) {
    const int code = routing_.ask(type, NLM_F_DUMP, header, [&](std::string_view body) { (this->*take)(body); });
    if (code != 0) throw Error("cannot list the network's interfaces and routes: {}", describe_errno(code));
  }

  void take_link(std::string_view body) {
    const auto link = unpack<ifinfomsg>(body);
    auto attributes = attributes_in(body, sizeof link);
    const int index = link.ifi_index;
    names_[index] = text_in(attributes[IFLA_IFNAME]);
    add(index, "mtu", std::to_string(unpack<uint32_t>(attributes[IFLA_MTU])));
    std::vector<std::string> state{(link.ifi_flags & IFF_UP) != 0 ? "up" : "down"};
    if ((link.ifi_flags & IFF_UP) != 0 && unpack<uint8_t>(attributes[IFLA_CARRIER]) != 0) state.emplace_back("carrier");
    if (link.ifi_type == ARPHRD_ETHER) state.emplace_back("ethernet");
    if (link.ifi_type == ARPHRD_LOOPBACK) state.emplace_back("loopback");
    add(index, "state", join(state, " "));

    auto xdp = attributes_in(attributes[IFLA_XDP]);
    for (const uint16_t mode : {IFLA_XDP_DRV_PROG_ID, IFLA_XDP_SKB_PROG_ID, IFLA_XDP_HW_PROG_ID}) {
      if (xdp.contains(mode)) add(index, "xdp_program", std::to_string(unpack<uint32_t>(xdp[mode])));
    }
    if (attributes.contains(IFLA_MASTER)) stacked_.emplace(index, unpack<int>(attributes[IFLA_MASTER]));
    // A veth's link is its other end, and an index in another namespace means nothing here.
    const bool veth = text_in(attributes_in(attributes[IFLA_LINKINFO])[IFLA_INFO_KIND]) == "veth";
    if (attributes.contains(IFLA_LINK) && !attributes.contains(IFLA_LINK_NETNSID) && !veth) {
      stacked_.emplace(unpack<int>(attributes[IFLA_LINK]), index);
    }
  }

  void ask_driver(int index, const std::string& name) {
    const auto ask = [&](auto& command) {
      ifreq request{};
      name.copy(request.ifr_name, IFNAMSIZ - 1);
      request.ifr_data = reinterpret_cast<char*>(&command);
      return ioctl(socket_.get(), SIOCETHTOOL, &request) == 0;
    };
    if (ethtool_drvinfo about{.cmd = ETHTOOL_GDRVINFO}; ask(about)) {
      add(index, "driver", about.driver);
      if (about.bus_info[0] != '\0') add(index, "bus", about.bus_info);
    }
    if (ethtool_channels channels{.cmd = ETHTOOL_GCHANNELS}; ask(channels)) {
      add(index, "combined_queues", std::to_string(channels.combined_count));
      add(index, "receive_queues", std::to_string(channels.combined_count + channels.rx_count));
    }
    if (ethtool_value flags{.cmd = ETHTOOL_GFLAGS}; ask(flags) && (flags.data & ETH_FLAG_LRO) != 0) {
      add(index, "lro", "on");
    }
    if (ethtool_cmd link{.cmd = ETHTOOL_GSET}; ask(link) && static_cast<int>(ethtool_cmd_speed(&link)) > 0) {
      add(index, "megabits", std::to_string(ethtool_cmd_speed(&link)));
    }
  }

  /// An older kernel does not know the family, and then nothing is recorded.
  void ask_xdp_features() {
    Netlink generic(NETLINK_GENERIC);
    uint16_t family = 0;
    const std::string question = pack(genlmsghdr{.cmd = CTRL_CMD_GETFAMILY, .version = 1}) +
                                 attribute(CTRL_ATTR_FAMILY_NAME, {"netdev", sizeof "netdev"});
    generic.ask(GENL_ID_CTRL, 0, question, [&](std::string_view body) {
      family = unpack<uint16_t>(attributes_in(body, sizeof(genlmsghdr))[CTRL_ATTR_FAMILY_ID]);
    });
    if (family == 0) return;
    generic.ask(family, NLM_F_DUMP, pack(genlmsghdr{.cmd = netdev::get_device, .version = 1}),
                [&](std::string_view body) {
                  auto attributes = attributes_in(body, sizeof(genlmsghdr));
                  const auto features = unpack<uint64_t>(attributes[netdev::xdp_features]);
                  const auto has = [&](uint64_t wanted) { return (features & wanted) == wanted; };
                  const char* native = has(netdev::zero_copy) ? "zero-copy" : "native";
                  add(unpack<int>(attributes[netdev::index]), "xdp",
                      has(netdev::basic | netdev::redirect) ? native : "generic");
                });
  }

  void take_address(std::string_view body) {
    const auto header = unpack<ifaddrmsg>(body);
    const bool ipv6 = header.ifa_family == AF_INET6;
    if (ipv6 ? header.ifa_scope == RT_SCOPE_LINK : header.ifa_family != AF_INET) return;
    auto attributes = attributes_in(body, sizeof header);
    // On a point-to-point link, the other one is the far end's.
    const std::string_view bytes = attributes[attributes.contains(IFA_LOCAL) ? IFA_LOCAL : IFA_ADDRESS];
    const Address address{.ipv6 = ipv6, .host = unpack<std::array<uint8_t, 16>>(bytes)};
    add(static_cast<int>(header.ifa_index), "address", address.host_text());
    holders_.emplace(address, static_cast<int>(header.ifa_index));
  }

  /// Those of every table count, since a management network often has one to itself.
  void take_route(std::string_view body) {
    const auto route = unpack<rtmsg>(body);
    if (route.rtm_dst_len != 0 || route.rtm_type != RTN_UNICAST) return;
    if (route.rtm_family != AF_INET && route.rtm_family != AF_INET6) return;
    const std::string family = route.rtm_family == AF_INET ? "IPv4" : "IPv6";
    auto attributes = attributes_in(body, sizeof route);
    add(unpack<int>(attributes[RTA_OIF]), "default_route", family);
    for (std::string_view hops = attributes[RTA_MULTIPATH]; !hops.empty();) {
      const auto hop = unpack<rtnexthop>(hops);
      add(hop.rtnh_ifindex, "default_route", family);
      hops.remove_prefix(std::min(std::max<size_t>(hop.rtnh_len, sizeof hop), hops.size()));
    }
  }

  /// A session needs the interface that has its address, and the one through which its replies leave.
  void take_session(const SshSession& session) {
    const auto holder = holders_.find(session.local);
    if (holder == holders_.end()) return;
    const Address& client = session.remote;
    add(holder->second, "ssh", client.host_text());
    const size_t bytes = client.ipv6 ? 16 : 4;
    const std::string question = pack(rtmsg{.rtm_family = static_cast<uint8_t>(client.family()),
                                            .rtm_dst_len = static_cast<uint8_t>(bytes * 8)}) +
                                 attribute(RTA_DST, pack(client.host).substr(0, bytes));
    routing_.ask(RTM_GETROUTE, 0, question, [&](std::string_view body) {
      add(unpack<int>(attributes_in(body, sizeof(rtmsg))[RTA_OIF]), "ssh", client.host_text());
    });
  }

  Facts& facts_;
  const std::string& prefix_;
  Netlink routing_{NETLINK_ROUTE};
  Descriptor socket_{::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  std::map<int, std::string> names_;
  /// An interface, and the bond, bridge or VLAN on top of it.
  std::set<std::pair<int, int>> stacked_;
  std::map<Address, int> holders_;
};

}  // namespace

void survey_network(Facts& facts, const std::string& prefix) { NetworkSurvey(facts, prefix).run(); }

}  // namespace sherd::cli::doctor
