#include "dataplane/dpdk/kernel_routes.hpp"

#include <linux/neighbour.h>
#include <linux/rtnetlink.h>

#include <algorithm>
#include <cerrno>

#include "base/error.hpp"

namespace sherd {
namespace {

constexpr Duration answer_lifetime = 1s;
/// When it is full, the answer that expires first makes way.
constexpr size_t most_answers = 256;
/// Not stale: the kernel checks a stale entry only when it has something of its own to send.
constexpr unsigned current_states = NUD_REACHABLE | NUD_DELAY | NUD_PROBE | NUD_PERMANENT | NUD_NOARP;

struct HostAttribute {
  HostAttribute(uint16_t type, const Ipv4Host& value) : header{sizeof(HostAttribute), type}, host(value) {}
  rtattr header;
  Ipv4Host host;
};

template <typename T>
std::optional<T> read_front(ByteView bytes) {
  if (bytes.size() < sizeof(T)) return std::nullopt;
  T value;
  std::memcpy(&value, bytes.data(), sizeof value);
  return value;
}

template <typename T>
std::optional<T> find_attribute(ByteView attributes, uint16_t type) {
  while (const auto header = read_front<rtattr>(attributes)) {
    if (header->rta_len < sizeof(rtattr) || header->rta_len > attributes.size()) break;
    if (header->rta_type == type) return read_front<T>(attributes.first(header->rta_len).subspan(sizeof(rtattr)));
    attributes = attributes.subspan(std::min<size_t>(RTA_ALIGN(header->rta_len), attributes.size()));
  }
  return std::nullopt;
}

}  // namespace

KernelRoutes::KernelRoutes(int interface_index, const Ipv4Host& source)
    : interface_index_(interface_index),
      source_(source),
      netlink_(socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_ROUTE)) {
  if (!netlink_) throw Error("cannot read the kernel's routes: {}; allow AF_NETLINK sockets", describe_errno(errno));
  answers_.reserve(most_answers);
}

std::optional<MacAddress> KernelRoutes::next_hop(const Ipv4Host& destination, Instant now) {
  auto answer = std::ranges::find(answers_, destination, &Answer::destination);
  if (answer != answers_.end() && now < answer->expires) return answer->mac;
  if (answer == answers_.end()) {
    answer = answers_.size() < most_answers ? answers_.emplace(answers_.end())
                                            : std::ranges::min_element(answers_, {}, &Answer::expires);
  }
  const std::optional<Ipv4Host> hop = ask_route(destination);
  const std::optional<MacAddress> mac = hop ? ask_neighbour(*hop) : std::nullopt;
  const bool resolving = hop && !mac;
  *answer = {.destination = destination, .mac = mac, .expires = resolving ? now : now + answer_lifetime};
  return mac;
}

std::optional<Ipv4Host> KernelRoutes::ask_route(const Ipv4Host& destination) {
  const struct {
    rtmsg route;
    HostAttribute to, from;
  } question{{.rtm_family = AF_INET, .rtm_dst_len = 32, .rtm_src_len = 32}, {RTA_DST, destination}, {RTA_SRC, source_}};
  const ByteView reply = ask(RTM_GETROUTE, question);
  const auto route = read_front<rtmsg>(reply);
  if (!route || route->rtm_type != RTN_UNICAST) return std::nullopt;
  const ByteView attributes = reply.subspan(sizeof(rtmsg));
  const bool has_ipv6_gateway = find_attribute<uint16_t>(attributes, RTA_VIA).has_value();
  if (find_attribute<int>(attributes, RTA_OIF) != interface_index_ || has_ipv6_gateway) return std::nullopt;
  return find_attribute<Ipv4Host>(attributes, RTA_GATEWAY).value_or(destination);
}

std::optional<MacAddress> KernelRoutes::ask_neighbour(const Ipv4Host& host) {
  const struct {
    ndmsg neighbour;
    HostAttribute host;
  } question{{.ndm_family = AF_INET, .ndm_ifindex = interface_index_}, {NDA_DST, host}};
  const ByteView reply = ask(RTM_GETNEIGH, question);
  const auto neighbour = read_front<ndmsg>(reply);
  if (!neighbour || (neighbour->ndm_state & current_states) == 0) return std::nullopt;
  return find_attribute<MacAddress>(reply.subspan(sizeof(ndmsg)), NDA_LLADDR);
}

template <typename Body>
ByteView KernelRoutes::ask(uint16_t type, const Body& body) {
  const struct {
    nlmsghdr header;
    Body body;
  } request{{.nlmsg_len = sizeof request, .nlmsg_type = type, .nlmsg_flags = NLM_F_REQUEST, .nlmsg_seq = ++sequence_},
            body};
  if (send(netlink_.get(), &request, sizeof request, 0) < 0) return {};
  // The kernel has replied by the time that send returns.
  for (ssize_t size = 0; (size = recv(netlink_.get(), reply_.data(), reply_.size(), 0)) > 0;) {
    const ByteView reply(reply_.data(), static_cast<size_t>(size));
    const auto header = read_front<nlmsghdr>(reply);
    if (!header || header->nlmsg_seq != sequence_) continue;
    return header->nlmsg_type == NLMSG_ERROR ? ByteView() : reply.subspan(sizeof(nlmsghdr));
  }
  return {};
}

}  // namespace sherd
