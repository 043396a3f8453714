#include "cli/doctor/netlink.hpp"

#include <linux/netlink.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>

#include "base/error.hpp"
#include "base/limits.hpp"

namespace sherd::cli::doctor {
namespace {

size_t padded(size_t bytes) { return (bytes + 3) / 4 * 4; }

void skip(std::string_view& bytes, size_t count) { bytes.remove_prefix(std::min(padded(count), bytes.size())); }

}  // namespace

Netlink::Netlink(int protocol) : socket_(::socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, protocol)) {
  if (!socket_) throw Error("cannot make a netlink socket: {}; allow AF_NETLINK in any sandbox", describe_errno(errno));
}

int Netlink::ask(uint16_t type, uint16_t flags, const std::string& body,
                 const std::function<void(std::string_view)>& take) {
  // A dump ends with DONE, and anything else with the acknowledgement.
  const std::string request = pack(nlmsghdr{.nlmsg_len = static_cast<uint32_t>(sizeof(nlmsghdr) + body.size()),
                                            .nlmsg_type = type,
                                            .nlmsg_flags = static_cast<uint16_t>(flags | NLM_F_REQUEST | NLM_F_ACK),
                                            .nlmsg_seq = ++sequence_}) +
                              body;
  if (send(socket_.get(), request.data(), request.size(), 0) < 0) return errno;
  std::string buffer(64 * KiB, '\0');
  while (true) {
    const ssize_t count = recv(socket_.get(), buffer.data(), buffer.size(), 0);
    if (count < 0) return errno;
    for (std::string_view rest(buffer.data(), static_cast<size_t>(count)); !rest.empty();) {
      const auto header = unpack<nlmsghdr>(rest);
      if (header.nlmsg_len < sizeof header || header.nlmsg_len > rest.size()) return EMSGSIZE;
      const std::string_view answer = rest.substr(sizeof header, header.nlmsg_len - sizeof header);
      skip(rest, header.nlmsg_len);
      if (header.nlmsg_seq != sequence_) continue;
      if (header.nlmsg_type == NLMSG_DONE || header.nlmsg_type == NLMSG_ERROR) return -unpack<int>(answer);
      take(answer);
    }
  }
}

std::map<uint16_t, std::string_view> attributes_in(std::string_view body, size_t header_bytes) {
  std::map<uint16_t, std::string_view> attributes;
  for (skip(body, header_bytes); !body.empty();) {
    const auto header = unpack<nlattr>(body);
    if (header.nla_len < sizeof header || header.nla_len > body.size()) break;
    attributes[header.nla_type & NLA_TYPE_MASK] = body.substr(sizeof header, header.nla_len - sizeof header);
    skip(body, header.nla_len);
  }
  return attributes;
}

std::string attribute(uint16_t type, std::string_view value) {
  std::string bytes = pack(nlattr{static_cast<uint16_t>(sizeof(nlattr) + value.size()), type}).append(value);
  bytes.resize(padded(bytes.size()));
  return bytes;
}

}  // namespace sherd::cli::doctor
