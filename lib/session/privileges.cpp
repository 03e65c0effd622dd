#include "session/privileges.hpp"

#include <random>

#include "wire/bytes.hpp"

namespace rowstash::session {
namespace {

std::uint64_t process_nonce() {
  static const std::uint64_t nonce = [] {
    std::random_device random;
    return std::uniform_int_distribution<std::uint64_t>()(random);
  }();
  return nonce;
}

std::uint64_t new_circle() {
  static std::atomic<std::uint64_t> circles = 0;
  return ++circles;
}

}  // namespace

Privileges::Privileges(const cache::Ledger& ledger, std::uint64_t epoch, cache::Time now)
    : ledger_(&ledger), epoch_(epoch), read_at_(now), own_circle_(new_circle()) {}

void Privileges::on_reread(cache::Time now) {
  read_at_ = now;
  mixed_ = mixed_ || ledger_->privilege_epoch() != epoch_;
  own_circle_ = new_circle();
}

void Privileges::put_circle(std::string& key) const {
  if (ledger_->privilege_epoch() == epoch_) return key.push_back('c');
  const bool shared = !mixed_ && ledger_->settled_in(epoch_, read_at_);
  key.push_back(shared ? 'e' : 'o');
  wire::put_fixed(key, process_nonce(), 8);
  wire::put_fixed(key, shared ? epoch_ : own_circle_, 8);
}

}  // namespace rowstash::session
