// Builds one ranking in Redis and keeps it current, on a thread of its own.
//
// Every proxy has a keeper for the ranking, and all follow the same binary log. Whichever comes first applies
// a change, so none leads and any may die. Readers do not trust the keeper: they judge the SetsState that
// comes with each answer.
#pragma once

#include <thread>

#include "io/event.hpp"
#include "ranking/backlog.hpp"
#include "ranking/inputs.hpp"
#include "ranking/pace.hpp"
#include "ranking/writer.hpp"

namespace rowstash::mysql {
class Connection;
}

namespace rowstash::ranking {

/// Thread-safe.
class Keeper {
 public:
  /// `inputs` has a Redis and a binary log.
  Keeper(policy::Ranking ranking, const Inputs& inputs);
  ~Keeper();

  Sets& sets() { return sets_; }
  /// Whether the sets were current when the keeper last looked.
  bool is_ready() const { return ready_; }
  /// "current", or why not.
  std::string condition() const;

  /// Gives what the sets must hold for a read that starts now, after a short wait for them to get there.
  /// Nothing if the wait ran out.
  io::Task<std::optional<Backlog::Status>> catch_up();
  /// Says that a reader found the sets missing or behind.
  void report_loss();

  std::uint64_t builds() const { return builds_; }
  std::uint64_t changes_applied() const { return changes_applied_; }

 private:
  void run();
  /// Gives why the sets do not hold all that `wanted` tells of, or nothing if they do.
  std::string keep(const Backlog::Status& wanted, bool must_check, Writer& writer, io::Loop& loop);
  std::optional<cache::Stamp> visible_stamp(const Backlog::Status& wanted, io::Loop& loop);
  bool apply(cache::Stamp to, Writer& writer);
  std::optional<std::vector<MemberChange>> replay(cache::Stamp from, cache::Position to);
  std::string build(const RankedTable& ranked, std::uint64_t catalog_version, cache::Stamp from,
                    Writer& writer, io::Loop& loop);
  std::shared_ptr<mysql::Connection> connect();
  void set_condition(std::string fault);
  void on_news();
  void wake();

  const policy::Ranking ranking_;
  const Inputs inputs_;
  changes::RowFeed& feed_;
  std::vector<sql::TableName> spellings_;  ///< Of the table, as the catalog has it or will.
  Sets sets_;
  Backlog backlog_;

  io::Gate wakes_;
  io::Gate news_done_;  ///< The backlog's news that the keeper has dealt with, or has given up on.
  std::atomic<std::uint64_t> wake_count_ = 0, builds_ = 0, changes_applied_ = 0;
  std::atomic<io::Time> last_read_ = io::Time();
  std::atomic<bool> ready_ = false, in_doubt_ = true, stopping_ = false;

  mutable std::mutex mutex_;
  std::string condition_ = "starting";
  std::weak_ptr<mysql::Connection> connection_;

  // The thread's own.
  Pace pace_;
  std::string logged_;

  std::thread thread_;
};

}  // namespace rowstash::ranking
