// The edge between C and C++: no exception passes it, and no pointer is trusted to be there.
#pragma once

#include <pthread.h>

#include <string_view>

#include "client/problem.hpp"

namespace sherd::client {

/// For sherd_last_error. Gives `status` back.
sherd_status report(sherd_status status, std::string_view why) noexcept;

/// Runs `work`, which gives a status. `mishap` is the status if memory or descriptors run out.
template <typename Work>
sherd_status guarded(sherd_status mishap, const Work& work) noexcept {
  // A thread that was cancelled in the poller would leave the client's other threads waiting for it.
  int before = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before);
  sherd_status status = mishap;
  try {
    status = work();
  } catch (const Problem& problem) {
    status = report(problem.status(), problem.what());
  } catch (const std::exception& error) {
    report(mishap, error.what());
  } catch (...) {
    report(mishap, "a callback threw an exception");
  }
  pthread_setcancelstate(before, nullptr);
  return status;
}

template <typename Pointee>
Pointee& given(Pointee* pointer, const char* name) {
  if (pointer == nullptr) throw Problem(SHERD_INVALID, "`{}` is null", name);
  return *pointer;
}

inline std::string_view given_text(const char* text, const char* name) { return &given(text, name); }

/// Null is good for no bytes.
inline std::string_view given_bytes(const void* data, size_t size, const char* name) {
  return size == 0 ? std::string_view("") : std::string_view(&given(static_cast<const char*>(data), name), size);
}

}  // namespace sherd::client
