// Reads the events of the binary log in order, and says what each one changed. It does no I/O.
#pragma once

#include <map>
#include <set>

#include "changes/binlog/cascades.hpp"
#include "changes/binlog/row_decoder.hpp"
#include "changes/binlog/subscribers.hpp"
#include "sql/analysis.hpp"

namespace rowstash::changes {

/// Each position is past the start of the transaction that it belongs to, and not past its end.
class Effects {
 public:
  /// Asked as each transaction begins. Null if there is none.
  virtual sql::CatalogPtr catalog() = 0;
  /// `start` is where the transaction's first event starts.
  virtual void on_begin(cache::Position /*start*/, bool /*anonymous*/) {}
  virtual void touch(cache::Tag /*tag*/, cache::Position /*position*/) {}
  /// For writes to everything, and changes to definitions or privileges.
  virtual void on_wide_change(const sql::Writes& /*writes*/, cache::Position /*position*/) {}
  /// The change may become visible a moment after the server's signal says that it is.
  virtual void on_unordered(cache::Position /*position*/) {}
  /// An event between transactions, such as a rotation, has ended here.
  virtual void on_filler(cache::Position /*position*/) {}

 protected:
  ~Effects() = default;
};

/// What it does not understand, it widens. One thread at a time uses it.
class Interpreter final : private CascadeEffects {
 public:
  /// A transaction's later rows touch their tables, so that they do not fill the ledger.
  static constexpr std::size_t max_tagged_rows = 4096;

  /// `from` lies between transactions.
  Interpreter(sql::ServerVersion server, cache::Position from, Effects& effects, Subscribers& subscribers)
      : server_(server), effects_(effects), subscribers_(subscribers), position_(from), boundary_(from) {}

  /// Takes one event as the server sends it. False if the place in the log has been lost.
  bool read(std::string_view bytes);

  /// The end of the last event.
  cache::Position position() const { return position_; }
  /// The last position that lay between transactions.
  cache::Position boundary() const { return boundary_; }

 private:
  /// What is known of the transaction that is being read.
  struct Open {
    sql::CatalogPtr catalog;
    bool bracketed = false;  ///< An event of its own will end it; otherwise its one statement does.
    std::size_t rows = 0, child_rows = 0;
    std::optional<sql::Writes> xa;  ///< What it has written, if it is XA: that shows at XA COMMIT.
    std::string xid;
  };

  void advance(const LogEvent& event);
  void interpret(const LogEvent& event);
  void begin(bool anonymous);
  Open& open();
  void end();
  void on_statement(const LogEvent& event);
  sql::Writes writes_of(const LoggedStatement& statement, const LogEvent& event);
  bool on_control(std::string_view text);
  void on_xa_end(std::string_view xid, bool committed);
  void on_xa_prepare(const LogEvent& event);
  void on_table_map(const LogEvent& event);
  void on_rows(const LogEvent& event);
  void on_unknown_table(const sql::TableName& name, const RowDecoder& rows);
  /// False if they could not all be read.
  bool read_rows(RowDecoder& decoder, const TableMap& map, const sql::Table& table);
  void on_child_rows(const sql::Table& table, const cache::RowChange& rows) override;
  void on_child_table(const sql::TableName& table) override { widen(table); }
  void widen_merged_tables();
  void widen(const sql::TableName& table);
  void widen(const sql::Writes& writes);

  const sql::ServerVersion server_;
  Effects& effects_;
  Subscribers& subscribers_;
  cache::Position position_, boundary_;
  bool checksums_ = false;
  std::optional<Open> open_;
  std::map<std::uint64_t, TableMap> maps_;
  std::map<std::string, sql::Writes, std::less<>> prepared_;  ///< By XID.
  std::set<sql::TableName>
      plain_temporaries_;  ///< The temporary tables that are known not to be MERGE tables.
  std::vector<cache::Tag> tags_;
};

}  // namespace rowstash::changes
