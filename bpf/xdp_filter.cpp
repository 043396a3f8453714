#include "bpf/xdp_filter.hpp"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sys/mman.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <numeric>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/patience.hpp"
#include "bpf/filter_maps.h"
#include "link/datagram.hpp"

namespace sherd {
namespace {

constexpr uint8_t image[] = {
#include "bpf/filter.bpf.inc"
};
constexpr std::string_view program_name = "sherd_filter";

constexpr std::array verdict_names{"xdp_other",
                                   "xdp_ip_fragments",
                                   "xdp_steered",
                                   "xdp_passed",
                                   "xdp_dropped_malformed",
                                   "xdp_dropped_unknown_link",
                                   "xdp_dropped_forged",
                                   "xdp_dropped_replayed",
                                   "xdp_dropped_stale",
                                   "xdp_dropped_flood",
                                   "xdp_pruned"};
static_assert(verdict_names.size() == filter_verdicts);

#define SHERD_SAME_PLACE(field) (offsetof(filter_header, field) == offsetof(ClearHeader, field))
static_assert(sizeof(filter_header) == sizeof(ClearHeader) && SHERD_SAME_PLACE(kind) && SHERD_SAME_PLACE(log) &&
              SHERD_SAME_PLACE(link_id) && SHERD_SAME_PLACE(sequence) && SHERD_SAME_PLACE(slot) &&
              SHERD_SAME_PLACE(round) && SHERD_SAME_PLACE(epoch));
static_assert(filter_wire_version == wire_version && filter_aead_tag_bytes == Aead::tag_bytes &&
              filter_fragment_window == window_fragments && filter_peers == limits::highest_node_id + 1);
static_assert(MessageKind{kind_prepare} == MessageKind::prepare && MessageKind{kind_commit} == MessageKind::commit &&
              MessageKind{kind_accepted} == MessageKind::accepted && MessageKind{kind_accept} == MessageKind::accept &&
              MessageKind{kind_plain} == MessageKind::plain && MessageKind{kind_freight} == MessageKind::freight &&
              kind_last_signal == std::variant_size_v<Signal>);

void unmap(filter_settings* settings) { munmap(settings, sizeof *settings); }

/// Writes only a change, since the program reads this cache line for every frame.
template <typename T>
void publish(T& field, std::type_identity_t<T> value) {
  const std::atomic_ref shared(field);
  if (shared.load(std::memory_order_relaxed) != value) shared.store(value, std::memory_order_release);
}

int log_from_libbpf(libbpf_print_level level, const char* format, va_list arguments) {
  if (level != LIBBPF_WARN) return 0;
  std::array<char, 4096> line{};
  const int length = std::vsnprintf(line.data(), line.size(), format, arguments);
  log::debug("{}", line.data());
  return length;
}

bpf_object* open_image() {
  libbpf_set_print(log_from_libbpf);
  bpf_object* object = bpf_object__open_mem(image, sizeof image, nullptr);
  if (object == nullptr) throw Error("cannot read the built-in XDP program: {}", describe_errno(errno));
  return object;
}

template <typename Value>
void set_entry(const bpf_object& object, const char* map, uint32_t key, const Value& value) {
  if (bpf_map_update_elem(bpf_object__find_map_fd_by_name(&object, map), &key, &value, BPF_ANY) != 0) {
    throw Error("cannot set entry {} of the XDP program's {}: {}", key, map, describe_errno(errno));
  }
}

int index_of(const std::string& interface) {
  const unsigned index = if_nametoindex(interface.c_str());
  if (index == 0) throw Error("there is no interface {}; choose one that `ip link` lists", interface);
  return static_cast<int>(index);
}

/// Zero if there is none.
uint32_t attached_program(int interface_index) {
  bpf_xdp_query_opts found{.sz = sizeof found};
  if (bpf_xdp_query(interface_index, 0, &found) != 0) return 0;
  return found.drv_prog_id != 0 ? found.drv_prog_id : found.skb_prog_id;
}

/// False also without CAP_SYS_ADMIN, which looking at a program takes.
bool is_our_filter(uint32_t program_id) {
  const Descriptor program(bpf_prog_get_fd_by_id(program_id));
  bpf_prog_info info{};
  uint32_t size = sizeof info;
  return program && bpf_obj_get_info_by_fd(program.get(), &info, &size) == 0 && info.name == program_name;
}

}  // namespace

XdpFilter::XdpFilter(const Address& target, const FilterSettings& settings)
    : object_(open_image(), bpf_object__close), shared_(nullptr, unmap), prune_votes_(settings.prune_votes) {
  if (const int result = bpf_object__load(object_.get()); result != 0) {
    throw Error(
        "cannot load the XDP program: {}; it needs Linux 5.9 with AF_XDP, and root or CAP_BPF, CAP_PERFMON and "
        "CAP_NET_ADMIN",
        describe_errno(-result));
  }
  void* memory = mmap(nullptr, sizeof(filter_settings), PROT_READ | PROT_WRITE, MAP_SHARED,
                      bpf_object__find_map_fd_by_name(object_.get(), "settings_map"), 0);
  if (memory == MAP_FAILED) throw Error("cannot map the XDP program's settings: {}", describe_errno(errno));
  shared_.reset(static_cast<filter_settings*>(memory));
  *shared_ = {.port = htons(target.port),
              .ipv6 = target.ipv6,
              .checks = settings.enabled,
              .datagram_cost_ns = settings.flood_limit == 0 ? 0 : 1'000'000'000 / settings.flood_limit};
  std::memcpy(shared_->host, target.host.data(), sizeof shared_->host);
}

void XdpFilter::open_link(NodeId peer, const LinkKeys& incoming) {
  filter_link link{.open = 1, .id = incoming.link_id};
  std::memcpy(link.key, incoming.filter.data(), sizeof link.key);
  received_below(peer, 0);
  set_entry(*object_, "links_map", peer.value, link);
  explicit_bzero(link.key, sizeof link.key);
}

void XdpFilter::close_link(NodeId peer) { set_entry(*object_, "links_map", peer.value, filter_link{}); }

void XdpFilter::received_below(NodeId peer, uint64_t sequence) {
  publish(shared_->received_below[peer.value], sequence);
}

void XdpFilter::follow(const FilterStanding& standing) {
  publish(shared_->log, standing.log.value);
  publish(shared_->epoch, standing.epoch.value);
  publish(shared_->promised_round, standing.promised_round);
  publish(shared_->settled_slot, prune_votes_ ? standing.settled.value : 0);
}

std::vector<Counter> XdpFilter::counters() const {
  std::vector<Counter> counters;
  const int cpus = libbpf_num_possible_cpus();
  if (cpus <= 0) return counters;
  std::vector<uint64_t> by_cpu(static_cast<size_t>(cpus));
  const int map = bpf_object__find_map_fd_by_name(object_.get(), "verdicts_map");
  for (uint32_t verdict = 0; verdict < filter_verdicts; ++verdict) {
    if (bpf_map_lookup_elem(map, &verdict, by_cpu.data()) != 0) continue;
    counters.push_back({verdict_names[verdict], std::reduce(by_cpu.begin(), by_cpu.end())});
  }
  return counters;
}

void XdpFilter::add_socket(uint32_t queue, int socket) { set_entry(*object_, "xsks_map", queue, socket); }

void XdpFilter::attach(const std::string& interface) {
  const int index = index_of(interface);
  // The caller has seen to it that whatever is here is ours. A link cannot be detached this way.
  if (attached_program(index) != 0) bpf_xdp_detach(index, 0, nullptr);
  link_ = Descriptor(bpf_link_create(descriptor(), index, BPF_XDP, nullptr));
  if (!link_) {
    throw Error("cannot attach the XDP program to {}: {}; it needs Linux 5.9, an MTU of at most 3500 and LRO off",
                interface, describe_errno(errno));
  }
}

int XdpFilter::descriptor() const { return bpf_program__fd(bpf_object__next_program(object_.get(), nullptr)); }

Descriptor filter_program_file() {
  Descriptor file(memfd_create("filter", MFD_CLOEXEC));
  if (!file || ::write(file.get(), image, sizeof image) != sizeof image) {
    throw Error("cannot hold the XDP program in memory: {}", describe_errno(errno));
  }
  return file;
}

void remove_leftover_filter(const std::string& interface) {
  const int index = index_of(interface);
  bool ours = false;
  // A node that was killed a moment ago may not have let go of its link yet.
  const int code = retry_while_busy(EBUSY, [&] {
    const uint32_t program = attached_program(index);
    if (program == 0) return 0;
    ours = is_our_filter(program);
    if (ours) return bpf_xdp_detach(index, 0, nullptr);
    errno = EBUSY;
    return -1;
  });
  if (code == 0) return;
  if (code != EBUSY) throw Error("cannot detach the XDP program on {}: {}", interface, describe_errno(code));
  if (ours) throw Error("interface {} is in use by a running node; stop it, or give each node its own", interface);
  throw Error("interface {0} already has an XDP program; stop its owner, or run `ip link set dev {0} xdp off`",
              interface);
}

}  // namespace sherd
