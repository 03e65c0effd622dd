#include "hosts/surveyor.hpp"

#include <spdlog/spdlog.h>

#include "hosts/fitness.hpp"
#include "io/loop.hpp"

namespace rowstash::hosts {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view not_compared = "it has yet to be compared with the followed server";
constexpr std::string_view not_placed = "its place in the followed server's log is not known yet";

}  // namespace

Surveyor::Surveyor(Reference& reference, policy::Address address, engine::Replica* replica)
    : reference_(reference),
      address_(std::move(address)),
      replica_(replica),
      thread_(reference.catalog.server(), {{1s, 2s, 2s}, 500ms}, address_) {
  thread_.start(
      "host-survey", [this](mysql::Connection& connection) { watch(connection); },
      [this](const std::exception& error) { on_lost(error); });
}

void Surveyor::watch(mysql::Connection& connection) {
  ReplicationReader reader(connection);
  takeover_due_ = {};
  do {
    const cache::Time asked = cache::Clock::now();
    if (replica_ != nullptr) replica_->contact.on_asked(asked);
    const Replication found = reader.read(reference_.catalog.server().facts()->identity, asked);
    if (replica_ != nullptr) replica_->contact.on_answer(asked);
    take(found, asked);
    if (asked >= takeover_due_) check_takeover(connection, asked);
    compare();
  } while (thread_.rest(cache::Clock::now() + pause()));
}

// One that is far behind gains nothing by being asked often.
cache::Clock::duration Surveyor::pause() const {
  const cache::Time now = cache::Clock::now();
  const std::lock_guard lock(reference_.mutex);
  if (is_followed_ || !reference_.are_replicas_wanted) return 500ms;
  const cache::Clock::duration lag = progress_.lag(now).value_or(0s);
  return lag > 0s && lag < 1s ? 10ms : 100ms;
}

void Surveyor::on_lost(const std::exception& error) {
  const std::lock_guard lock(reference_.mutex);
  lost_ = error.what();
  found_ = {};
  progress_ = {};
  difference_.reset();
  if (replica_ != nullptr) {
    replica_->contact.on_unreachable(cache::Clock::now());
    ++replica_->generation;
  }
  publish();
}

void Surveyor::check_takeover(mysql::Connection& connection, cache::Time now) {
  std::string fault = takeover_fault(connection, reference_.log.rows() != nullptr);
  takeover_due_ = now + 10s;
  const std::lock_guard lock(reference_.mutex);
  if (fault != takeover_fault_ && !is_followed_) {
    if (fault.empty())
      spdlog::info("{} could take over again", address_.text());
    else
      spdlog::warn("{} could not take over: {}", address_.text(), fault);
  }
  takeover_fault_ = std::move(fault);
}

void Surveyor::take(const Replication& found, cache::Time asked) {
  const bool is_followed = reference_.catalog.server().address() == address_;
  const bool is_running = found.state == Replication::State::running;
  const std::lock_guard lock(reference_.mutex);
  // The counters are read less often than the rest, so the first change may still be replication's own.
  if (is_running || found.applied != found_.applied) stopped_since_ = asked;
  if (found.writes != found_.writes && asked > stopped_since_ + 200ms && lost_.empty()) was_written_ = true;
  if (found.redefinitions != found_.redefinitions || is_followed || (is_running && was_written_))
    difference_.reset();
  if (is_running) was_written_ = false;
  if (is_followed)
    progress_ = {};
  else
    progress_.on_reading(found.applied, is_running, reference_.marks, cache::Clock::now());
  lost_.clear();
  is_followed_ = is_followed;
  found_ = found;
  asked_ = asked;
  publish();
}

// The outcome counts only if both hosts had had the same DDL throughout. It takes a twentieth of the time at
// most.
void Surveyor::compare() try {
  const cache::Time began = cache::Clock::now();
  const mysql::CatalogKeeper::Snapshot ours = reference_.catalog.current();
  cache::Stamp applied;
  {
    const std::lock_guard lock(reference_.mutex);
    if (!reference_.are_replicas_wanted || began < comparison_allowed_ ||
        (difference_ && began < comparison_due_))
      return;
    applied = progress_.applied().stamp;
  }
  const auto is_level = [&] {
    return reference_.ledger.fresh(applied, {}) && reference_.ledger.follows_definitions(applied) &&
           reference_.catalog.version() == ours.version;
  };
  if (!ours.catalog || !ours.catalog->doubts().objects.empty() || !is_level()) return;
  mysql::FollowedServer& server = reference_.catalog.server();
  comparison_allowed_ = began + 1s;
  std::string found = difference(*server.connect(changes::quick_timeouts), *ours.catalog,
                                 *server.connect(address_, changes::quick_timeouts));
  const cache::Time ended = cache::Clock::now();
  comparison_allowed_ = ended + std::min<cache::Clock::duration>(20 * (ended - began), 10s);
  if (!io::Loop().block_on(reference_.log.sync()) || !is_level()) return;
  comparison_due_ = ended + (found.empty() ? 300s : 5s);
  const std::lock_guard lock(reference_.mutex);
  difference_ = std::move(found);
  thread_.wake();
} catch (const mysql::QueryError& error) {
  comparison_due_ = {};
  const std::lock_guard lock(reference_.mutex);
  difference_ = std::string("it cannot be compared with the followed server: ") + error.what();
}

std::string Surveyor::read_fault() const {
  if (!lost_.empty()) return lost_;
  if (is_followed_) return "it is the followed server";
  if (replica_ == nullptr) return "no binary log is followed";
  if (!found_.is_read_only) return "it is not read-only";
  if (!found_.fault.empty()) return found_.fault;
  if (progress_.is_foreign()) return "it has applied transactions that the followed server has not logged";
  if (was_written_) return "it has been written to while its replication was stopped";
  if (difference_ && !difference_->empty()) return *difference_;
  if (progress_.applied().stamp.life == 0) return std::string(not_placed);
  return std::string(difference_ ? "" : not_compared);
}

// While no read is to be sent, what is published serves only to say what replicas would save.
void Surveyor::publish() {
  if (replica_ == nullptr) return;
  const std::string fault = read_fault();
  const bool is_wanted = reference_.are_replicas_wanted;
  replica_->publish(
      fault.empty() || (fault == not_compared && !is_wanted) ? progress_.applied() : cache::Moment(), asked_);
  if (!is_wanted || is_followed_ || fault == not_compared || fault == not_placed || fault == logged_fault_)
    return;
  logged_fault_ = fault;
  if (fault.empty())
    spdlog::info("{} answers reads again", address_.text());
  else
    spdlog::warn("{} is not used for reads: {}", address_.text(), fault);
}

void Surveyor::on_marks() {
  const cache::Time now = cache::Clock::now();
  const bool was_level = progress_.lag(now) == cache::Clock::duration();
  progress_.on_marks(reference_.marks);
  publish();
  if (was_level && progress_.lag(now) != cache::Clock::duration() && reference_.are_replicas_wanted)
    thread_.wake();
}

HostReport Surveyor::report() const {
  using Role = HostReport::Role;
  HostReport report{.address = address_.text(),
                    .role = !lost_.empty()        ? Role::down
                            : is_followed_        ? Role::followed
                            : found_.is_read_only ? Role::read_only
                                                  : Role::writable,
                    .is_read_only = found_.is_read_only,
                    .replication = found_.state,
                    .takeover_fault = lost_.empty() ? takeover_fault_ : lost_,
                    .read_fault = read_fault()};
  if (found_.seconds_behind) report.lag = std::chrono::seconds(*found_.seconds_behind);
  if (const auto lag = progress_.lag(cache::Clock::now())) report.lag = *lag;
  if (report.read_fault == not_compared && !reference_.are_replicas_wanted)
    report.read_fault = "replicas is not set";
  return report;
}

}  // namespace rowstash::hosts
