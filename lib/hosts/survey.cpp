#include "hosts/survey.hpp"

#include "cache/definition_tags.hpp"
#include "hosts/surveyor.hpp"

namespace rowstash::hosts {
namespace {

using namespace std::chrono_literals;

/// With one host, all that there is to learn is whether it is itself a replica, and how that goes.
class SurveyOfOne final : public Survey {
 public:
  explicit SurveyOfOne(mysql::FollowedServer& server) : server_(server), thread_(server) {
    thread_.start(
        "host-survey", [this](mysql::Connection& connection) { watch(connection); },
        [this](const std::exception& error) { note({.takeover_fault = error.what()}); });
  }

  std::vector<HostReport> reports() const override {
    const std::lock_guard lock(mutex_);
    HostReport report = report_;
    report.address = server_.address().text();
    report.read_fault = "it is the followed server";
    return {report};
  }
  void want_replicas(bool /*is_wanted*/) override {}

 private:
  void watch(mysql::Connection& connection) {
    ReplicationReader reader(connection);
    for (cache::Clock::duration pause = 0s; thread_.rest(cache::Clock::now() + pause);) {
      if (connection.facts()->identity != server_.facts()->identity) return;
      const bool has_source = reader.has_source();
      const Replication found = has_source ? reader.read("", cache::Clock::now()) : Replication();
      HostReport report{
          .role = HostReport::Role::followed, .is_read_only = found.is_read_only, .replication = found.state};
      if (found.seconds_behind) report.lag = std::chrono::seconds(*found.seconds_behind);
      note(std::move(report));
      // A primary that was once a replica takes several statements to tell.
      const bool is_replica = found.is_read_only || found.state == Replication::State::running;
      pause = is_replica ? 1s : has_source ? 20s : 5s;
    }
  }

  void note(HostReport report) {
    const std::lock_guard lock(mutex_);
    report_ = std::move(report);
  }

  mysql::FollowedServer& server_;
  mutable std::mutex mutex_;
  HostReport report_{.role = HostReport::Role::followed};
  changes::ConnectionThread thread_;
};

class SurveyOfMany final : public Survey {
 public:
  SurveyOfMany(const policy::MysqlUrl& url, const cache::Ledger& ledger, mysql::CatalogKeeper& catalog,
               changes::ChangeLog& log, engine::Replicas& replicas)
      : reference_{ledger, catalog, log}, marker_(catalog.server()) {
    for (const policy::Address& address : url.addresses())
      surveyors_.emplace_back(reference_, address,
                              replicas.hosts.empty() ? nullptr : &replicas.hosts[surveyors_.size()]);
    if (replicas.hosts.empty()) return;
    marker_.start(
        "log-marker",
        [this](mysql::Connection& connection) {
          while (mark(connection) &&
                 marker_.rest(cache::Clock::now() + (reference_.are_replicas_wanted ? 10ms : 250ms))) {
          }
        },
        [](const std::exception& /*error*/) {});
  }

  std::vector<HostReport> reports() const override {
    const std::lock_guard lock(reference_.mutex);
    std::vector<HostReport> all(surveyors_.size());
    std::ranges::transform(surveyors_, all.begin(), &Surveyor::report);
    return all;
  }

  void want_replicas(bool is_wanted) override {
    const std::lock_guard lock(reference_.mutex);
    reference_.are_replicas_wanted = is_wanted;
    for (Surveyor& surveyor : surveyors_) surveyor.on_marks();
  }

 private:
  /// False if the connection leads to another server than the one whose log is read.
  bool mark(mysql::Connection& connection) {
    const cache::Ledger& ledger = reference_.ledger;
    const cache::Stamp visible = ledger.stamp();
    const cache::Time synced = ledger.synced();
    const cache::Stamp read = reference_.log.rows()->read_so_far();
    if (cache::server_id(connection.facts()->identity) != ledger.server()) return false;
    if (read.life != visible.life || synced == cache::Time::min()) return true;
    // A notice puts the stamp a little past the log's end.
    engine::LogMarks::Mark made{
        {read.life, std::max(read.position, visible.position)}, {}, cache::Clock::now(), synced};
    std::unique_lock lock(reference_.mutex);
    if (!reference_.marks.renew(made.stamp, synced)) {
      lock.unlock();
      std::vector<engine::Gtid> known;
      if (connection.facts()->version.flavor == sql::Flavor::mariadb) {
        const mysql::Row row =
            connection.query("SELECT @@global.gtid_binlog_pos, @@global.gtid_binlog_state").rows.at(0);
        made.place.gtids = engine::parse_gtids(row.at(0).value_or("")).value();
        known = engine::parse_gtids(row.at(1).value_or("")).value();
      } else {
        made.place.position = read.position;
      }
      lock.lock();
      reference_.marks.add(std::move(made), std::move(known));
    }
    for (Surveyor& surveyor : surveyors_) surveyor.on_marks();
    return true;
  }

  Reference reference_;
  std::deque<Surveyor> surveyors_;
  changes::ConnectionThread marker_;
};

}  // namespace

std::unique_ptr<Survey> open_survey(const policy::MysqlUrl& url, const cache::Ledger& ledger,
                                    mysql::CatalogKeeper& catalog, changes::ChangeLog& log,
                                    engine::Replicas& replicas) {
  if (url.other_addresses.empty()) return std::make_unique<SurveyOfOne>(catalog.server());
  return std::make_unique<SurveyOfMany>(url, ledger, catalog, log, replicas);
}

}  // namespace rowstash::hosts
