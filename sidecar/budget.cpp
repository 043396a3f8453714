#include "sidecar/budget.hpp"

#include <utility>

namespace sherd::sidecar {

Budget::Account::~Account() {
  refused_ = false;
  settle(0);
  end_overdraft();
}

bool Budget::Account::admit(size_t bytes) {
  if (budget_.overdrawn_ == this && !budget_.overdraft_spent_) return true;
  if (budget_.line_.empty() || budget_.line_.front() == this) {
    if (budget_.fits(bytes)) return true;
    if (budget_.overdrawn_ == nullptr) {
      budget_.overdrawn_ = this;
      budget_.overdraft_spent_ = false;
      return true;
    }
  }
  if (!place_) place_ = budget_.line_.insert(budget_.line_.end(), this);
  wanted_ = bytes;
  refused_ = true;
  return false;
}

void Budget::Account::settle(size_t bytes) {
  budget_.used_ += bytes - std::exchange(held_, bytes);
  if (budget_.fits(0)) budget_.overdrawn_ = nullptr;
  if (std::exchange(refused_, false) || !place_) return;
  budget_.line_.erase(*place_);
  place_.reset();
}

void Budget::Account::spend_overdraft() {
  if (budget_.overdrawn_ == this) budget_.overdraft_spent_ = true;
}

void Budget::Account::end_overdraft() {
  if (budget_.overdrawn_ == this) budget_.overdrawn_ = nullptr;
}

std::optional<uint64_t> Budget::next() const {
  if (line_.empty() || (overdrawn_ != nullptr && !fits(line_.front()->wanted_))) return std::nullopt;
  return line_.front()->connection_;
}

}  // namespace sherd::sidecar
