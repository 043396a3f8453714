#include "bpf/steering.hpp"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sys/mman.h>

#include <array>
#include <cstdio>

#include "base/codec.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "base/patience.hpp"
#include "bpf/steering_maps.h"

namespace sherd {
namespace {

constexpr uint8_t image[] = {
#include "bpf/steering.bpf.inc"
};
constexpr std::string_view program_name = "sherd_steering";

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
bool is_steering(uint32_t program_id) {
  const Descriptor program(bpf_prog_get_fd_by_id(program_id));
  bpf_prog_info info{};
  uint32_t size = sizeof info;
  return program && bpf_obj_get_info_by_fd(program.get(), &info, &size) == 0 && info.name == program_name;
}

}  // namespace

SteeringProgram::SteeringProgram(const Address& target) : object_(open_image(), bpf_object__close) {
  SHERD_ASSERT(!target.ipv6);
  if (const int result = bpf_object__load(object_.get()); result != 0) {
    throw Error(
        "cannot load the XDP program: {}; it needs Linux 5.9 with AF_XDP, and root or CAP_BPF and CAP_NET_ADMIN",
        describe_errno(-result));
  }
  set_entry(*object_, "target_map", 0,
            steering_target{.host = load<uint32_t>(target.host.data()), .port = htons(target.port)});
}

void SteeringProgram::add_socket(uint32_t queue, int socket) { set_entry(*object_, "xsks_map", queue, socket); }

void SteeringProgram::attach(const std::string& interface) {
  const int index = index_of(interface);
  // The caller has seen to it that whatever is here is ours. A link cannot be detached this way.
  if (attached_program(index) != 0) bpf_xdp_detach(index, 0, nullptr);
  link_ = Descriptor(bpf_link_create(descriptor(), index, BPF_XDP, nullptr));
  if (!link_) {
    throw Error("cannot attach the XDP program to {}: {}; it needs Linux 5.9, an MTU of at most 3500 and LRO off",
                interface, describe_errno(errno));
  }
}

int SteeringProgram::descriptor() const { return bpf_program__fd(bpf_object__next_program(object_.get(), nullptr)); }

Descriptor steering_program_file() {
  Descriptor file(memfd_create("steering", MFD_CLOEXEC));
  if (!file || ::write(file.get(), image, sizeof image) != sizeof image) {
    throw Error("cannot hold the XDP program in memory: {}", describe_errno(errno));
  }
  return file;
}

void remove_leftover_steering(const std::string& interface) {
  const int index = index_of(interface);
  bool ours = false;
  // A node that was killed a moment ago may not have let go of its link yet.
  const int code = retry_while_busy(EBUSY, [&] {
    const uint32_t program = attached_program(index);
    if (program == 0) return 0;
    ours = is_steering(program);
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
