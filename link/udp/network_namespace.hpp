// Steps the calling thread into a network namespace and back. Sockets made meanwhile stay in that namespace for good,
// which is how a data port lives in one while the rest of its node does not.
#pragma once

#include <string>

#include "base/descriptor.hpp"

namespace sherd {

class NamespaceVisit {
 public:
  /// `path` is a namespace's file, such as /run/netns/NAME or /proc/PID/fd/N. If it is empty the thread stays put.
  explicit NamespaceVisit(const std::string& path);
  NamespaceVisit(const NamespaceVisit&) = delete;
  NamespaceVisit& operator=(const NamespaceVisit&) = delete;
  ~NamespaceVisit();

 private:
  Descriptor home_;
};

/// Keeps the calling thread's namespace within reach, whatever becomes of the name it was entered by.
Descriptor current_network_namespace();

/// A new namespace with no name. It ends with the last descriptor, socket or thread that holds it.
Descriptor make_network_namespace();

/// A name for `network_namespace` that this user's other processes can open for as long as the descriptor is open.
std::string namespace_path(const Descriptor& network_namespace);

}  // namespace sherd
