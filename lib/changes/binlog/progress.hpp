// How far the binary log has been read, sampled and found visible. It is the only writer of the ledger.
#pragma once

#include <deque>

#include "changes/binlog/history_writer.hpp"
#include "changes/binlog/interpreter.hpp"
#include "changes/binlog/notices.hpp"
#include "changes/binlog/visibility.hpp"
#include "changes/polls.hpp"
#include "changes/server.hpp"
#include "mysql/catalog_keeper.hpp"

namespace rowstash::changes {

/// Thread-safe. A call may wait while a large event is read, so I/O threads call only those that say
/// otherwise. A life is made of the log's id and of the seed that the proxies agree on.
class Progress final : private Effects {
 public:
  /// `ask` is called when a sample or a newer stamp is needed. It must not call back.
  Progress(cache::Ledger& ledger, mysql::CatalogKeeper& catalog, Polls& polls, std::function<void()> ask)
      : ledger_(ledger), keeper_(catalog), polls_(polls), ask_(std::move(ask)), history_(ledger) {
    subscribers_.add_for_all(history_);
  }

  struct ReadPoint {
    std::string log_id;
    cache::Stamp stamp;  ///< Between transactions.
  };
  /// Never waits for an event.
  ReadPoint read_point() const;
  cache::Stamp read_so_far() const;

  /// Begins a life, in which those notices have been given so far.
  void set_seed(std::uint64_t seed, std::vector<Notice> notices);
  /// For a change that was made before the log was read as far as it now is. Nothing if only a new life can
  /// tell of it: a subscriber's copy of the rows has no other way to learn that it is wrong.
  std::optional<Notice> notice_of(const sql::Writes& writes);
  void add_notice(Notice notice);
  /// The end of the last transaction at or before a stamp's position.
  cache::Position boundary_at(cache::Position stamp);
  /// The keeper's catalog, where it was loaded before the log is read. It serves to read the log up to
  /// `loaded_at`, and beyond until the next DDL. It is loaded again only if there is DDL, or a new seed.
  struct FirstCatalog {
    sql::CatalogPtr catalog;
    cache::Position loaded_at, loaded_by;  ///< The log's end before the load, and after it.
    std::uint64_t seed;                    ///< From before the load.
  };
  std::uint64_t seed();
  /// Begins a life at `from`, knowing nothing of what came before.
  void start(const LogState& log, sql::ServerVersion server, cache::Position from, FirstCatalog first = {});
  /// Goes back to the last boundary, for a new dump, and gives it.
  cache::Position resume();
  /// False if the place in the log has been lost.
  bool read(std::string_view event);

  struct Sample {
    Polls::Number poll;
    cache::Time asked;
    cache::Position end;
  };
  /// False if it is of another log than the one being read.
  bool add_sample(const std::string& log_id, const Sample& sample);

  /// Whether more has been read than is known to be visible. Never waits.
  bool stamp_lags() const { return stamp_lags_.load(); }
  /// Whether the last sample is far ahead of the follower, as after a bulk write.
  bool has_much_to_read() const { return has_much_to_read_.load(); }
  /// Whether the catalog or the ledger is waiting for a newer stamp. Never waits.
  bool stamp_urgent() const { return urgent_at_.load() != 0; }
  struct Question : Visibility::Question {
    std::uint64_t start = 0;  ///< Counts the calls of start().
  };
  /// Nothing if the log is not the one being read.
  std::optional<Question> ask_visibility(const std::string& log_id);
  /// `answer` gives the server's answer to the Visibility that asked.
  void answer_visibility(const Question& question, const std::function<void(Visibility&)>& answer);

  /// Without `tables`, to all.
  void subscribe(RowSubscriber& subscriber, std::optional<std::vector<sql::TableName>> tables);
  void unsubscribe(const RowSubscriber& subscriber);

 private:
  static constexpr std::size_t max_samples = 1024;

  sql::CatalogPtr catalog() override;
  void on_begin(cache::Position start, bool anonymous) override { visibility_.on_begin(start, anonymous); }
  void touch(cache::Tag tag, cache::Position position) override { ledger_.touch(tag, position); }
  void on_wide_change(const sql::Writes& writes, cache::Position position) override;
  void on_unordered(cache::Position position) override { visibility_.on_unordered(position); }
  void on_filler(cache::Position position) override { visibility_.on_filler(position); }

  void begin_life(Interpreter& interpreter);
  void apply(const Notice& notice);
  void pass_samples(cache::Position read);
  void publish_read_point(cache::Position boundary);
  void publish_visible();

  cache::Ledger& ledger_;
  mysql::CatalogKeeper& keeper_;
  Polls& polls_;
  const std::function<void()> ask_;

  std::mutex mutex_;
  sql::ServerVersion server_;
  std::string log_id_;
  cache::ServerId server_id_ = 0;
  std::vector<Notice> notices_;  ///< Of this seed, for any log.
  NoticePositions notice_positions_;
  std::uint64_t seed_ = 0, starts_ = 0;
  cache::Life life_ = 0;
  std::optional<Interpreter> interpreter_;
  Visibility visibility_;
  HistoryWriter history_;
  Subscribers subscribers_;
  std::deque<Sample> samples_;  ///< Not yet passed.
  mysql::CatalogKeeper::Snapshot snapshot_;
  FirstCatalog first_{};
  /// The catalog is reloaded once this is visible. Zero if it is not waiting.
  std::atomic<cache::Position> urgent_at_ = 0;
  std::atomic<bool> stamp_lags_ = false;
  std::atomic<bool> has_much_to_read_ = false;

  mutable std::mutex read_point_mutex_;
  ReadPoint read_point_;
};

}  // namespace rowstash::changes
