#include "changes/binlog/interpreter.hpp"

#include <algorithm>

#include "cache/tags.hpp"
#include "changes/binlog/compression.hpp"
#include "sql/text.hpp"

namespace rowstash::changes {
namespace {

constexpr std::size_t checksum_size = 4;
/// Past these, the older ones are forgotten, and what needed them is widened.
constexpr std::size_t max_table_maps = 4096;
constexpr std::size_t max_prepared = 4096;
constexpr std::size_t max_temporaries = 4096;

const sql::Writes any_rows{.everything = true};
const sql::Writes anything{.everything = true, .definitions = true, .privileges = true};

bool is_merge_table(const sql::Table* table) {
  return table != nullptr && sql::same_word(table->engine, "MRG_MyISAM");
}

/// These change nothing, or only prepare for the statement that follows.
bool is_inert(EventType type) {
  using T = EventType;
  constexpr EventType inert[] = {
      T::stop,       T::intvar,         T::append_block,     T::delete_file,
      T::rand,       T::user_var,       T::begin_load,       T::ignorable,
      T::rows_query, T::previous_gtids, T::view_change,      T::annotate_rows,
      T::checkpoint, T::gtid_list,      T::start_encryption, T::transaction_context};
  return std::find(std::begin(inert), std::end(inert), type) != std::end(inert);
}

/// Whether the logged columns are those of the catalog's table. They are not where the server keeps
/// hidden ones or old versions of rows, or the table has changed since.
bool fits(const sql::Table& table, std::span<const ColumnFormat> columns) {
  return !columns.empty() && !table.system_versioned &&
         std::ranges::equal(columns, table.columns, is_format_of, {}, &sql::Column::type);
}

}  // namespace

bool Interpreter::read(std::string_view bytes) {
  auto event = parse_event(bytes);
  if (!event) return false;
  if (event->type == EventType::heartbeat || event->type == EventType::heartbeat_v2) return true;
  const bool between = !open_;
  auto& body = event->body;
  // The description of a file ends in its kind of checksum, and room for one.
  if (event->type == EventType::format && body.size() > checksum_size)
    checksums_ = body[body.size() - checksum_size - 1] == 1;
  if (checksums_) body.remove_suffix(std::min(checksum_size, body.size()));

  if (event->type == EventType::rotate) {
    wire::Reader in(body);
    const auto offset = in.u64();
    const auto next = position_of(in.rest(), offset);
    if (!next || *next < boundary_) return false;
    // A file ends inside a transaction only after a crash, which may have rolled that back.
    subscribers_.hide_rows();
    if (open_) end();
    position_ = *next;
  } else {
    advance(*event);
    if (event->type != EventType::payload)
      interpret(*event);
    else if (!unpack_payload(body, [this](const LogEvent& inner) { interpret(inner); }))
      widen(anything);
  }
  if (open_) return true;
  if (between && position_ != boundary_) effects_.on_filler(position_);
  boundary_ = position_;
  return true;
}

void Interpreter::advance(const LogEvent& event) {
  if (event.artificial()) return;
  if (event.end == 0) {
    // Newer MariaDB gives no offsets inside a transaction. The events that head a file have none when they
    // are sent out of turn.
    if (event.type != EventType::format && event.type != EventType::start_encryption) position_ += event.size;
    return;
  }
  // Offsets are logged in 32 bits, and a large transaction takes a file past that.
  const std::uint32_t step = event.end - static_cast<std::uint32_t>(position_);
  if (step < std::uint32_t{1} << 31) position_ += step;
}

void Interpreter::interpret(const LogEvent& event) {
  if (RowDecoder::has_rows(event.type)) return on_rows(event);
  switch (event.type) {
    case EventType::gtid:
    case EventType::tagged_gtid:
    case EventType::anonymous_gtid:
      return begin(event.type == EventType::anonymous_gtid);
    case EventType::mariadb_gtid: {
      // Sequence (8), domain (4), flags: 1 for a lone statement, 64 for XA.
      wire::Reader in(event.body);
      in.bytes(12);
      const auto flags = in.u8();
      begin(false);
      open().bracketed = (flags & 1) == 0;
      if ((flags & 64) != 0) open().xa.emplace();
      return;
    }
    case EventType::query:
    case EventType::zipped_query:
    case EventType::execute_load:
      return on_statement(event);
    case EventType::table_map:
      return on_table_map(event);
    case EventType::xid:
      return end();
    case EventType::xa_prepare:
      return on_xa_prepare(event);
    case EventType::format:
      return;
    default:
      if (is_inert(event.type) || (event.ignorable() && event.type != EventType::incident)) return;
      widen(anything);
      if (!open().bracketed) end();
  }
}

void Interpreter::begin(bool anonymous) {
  // If the last one's end was not recognised, what it did is told with this one.
  if (open_) subscribers_.hide_rows();
  open_ = Open{effects_.catalog()};
  effects_.on_begin(boundary_, anonymous);
}

Interpreter::Open& Interpreter::open() {
  if (!open_) open_ = Open{effects_.catalog()};
  return *open_;
}

void Interpreter::end() {
  subscribers_.finish(position_);
  open_.reset();
  maps_.clear();
}

void Interpreter::on_statement(const LogEvent& event) {
  auto statement = parse_statement(event);
  std::optional<std::string> unzipped;
  if (statement && event.type == EventType::zipped_query) {
    unzipped = unzip(statement->text);
    if (unzipped)
      statement->text = *unzipped;
    else
      statement.reset();
  }
  if (statement && on_control(statement->text)) return;

  widen(statement ? writes_of(*statement, event) : anything);
  if (!open().bracketed) end();
}

sql::Writes Interpreter::writes_of(const LoggedStatement& statement, const LogEvent& event) {
  sql::Scan scan;
  sql::scan(statement.text, statement.dialect(server_), scan);
  const sql::Catalog* const catalog = open().catalog.get();
  auto analysis = sql::analyze(scan, statement.schema, catalog);
  sql::Writes& writes = analysis.writes;

  if (analysis.has(sql::hides_tables) || plain_temporaries_.size() >= max_temporaries)
    plain_temporaries_.clear();
  for (const auto& object : writes.redefined) plain_temporaries_.erase(object.name);
  plain_temporaries_.insert(analysis.temporary_created.begin(), analysis.temporary_created.end());
  for (const auto& table : analysis.unknown_writes) {
    if (!event.uses_temporary_table() || catalog->doubt(table) != sql::Doubt::none ||
        !sql::is_ascii(table.schema + table.name))
      writes.everything = true;
    else if (!plain_temporaries_.contains(table))
      widen_merged_tables();
  }

  if (analysis.kind == sql::Kind::change || analysis.kind == sql::Kind::select) {
    // It was logged, so it wrote something; and only through a system table can it define anything.
    writes.definitions = writes.privileges = std::ranges::any_of(analysis.named, sql::defines_server);
    writes.everything |= writes.definitions || (writes.tables.empty() && analysis.unknown_writes.empty());
    if (!analysis.transactional || writes.immediate) effects_.on_unordered(position_);
  }
  return std::move(writes);
}

/// The server spells these itself, always alike.
bool Interpreter::on_control(std::string_view text) {
  if (text == "BEGIN" || text.starts_with("XA START ")) {
    open().bracketed = true;
    if (text != "BEGIN") open().xa.emplace();
  } else if (text == "COMMIT") {
    end();
  } else if (text == "ROLLBACK" || text.starts_with("ROLLBACK TO ")) {
    subscribers_.hide_rows();
    if (text == "ROLLBACK") end();
  } else if (text.starts_with("XA END ")) {
    open().xid = text.substr(text.find(' ', 3));
  } else if (text.starts_with("XA COMMIT ") || text.starts_with("XA ROLLBACK ")) {
    on_xa_end(text.substr(text.find(' ', 3)), text.starts_with("XA COMMIT "));
  } else {
    return text.starts_with("SAVEPOINT ");
  }
  return true;
}

void Interpreter::on_xa_prepare(const LogEvent& event) {
  const bool one_phase = wire::Reader(event.body).u8() != 0;
  auto& transaction = open();
  if (prepared_.size() >= max_prepared) prepared_.clear();
  if (!one_phase && transaction.xa) prepared_[transaction.xid] = std::move(*transaction.xa);
  if (one_phase)
    effects_.on_unordered(position_);
  else
    subscribers_.drop_prepared(transaction.catalog.get());
  end();
}

void Interpreter::on_xa_end(std::string_view xid, bool committed) {
  const auto found = prepared_.find(xid);
  if (committed) {
    widen(found == prepared_.end() ? any_rows : found->second);
    effects_.on_unordered(position_);
  }
  if (found != prepared_.end()) prepared_.erase(found);
  end();
}

void Interpreter::on_table_map(const LogEvent& event) {
  open().bracketed = true;
  auto map = parse_table_map(event.body);
  if (!map || maps_.size() >= max_table_maps) maps_.clear();
  if (map) maps_[map->id] = std::move(*map);
}

void Interpreter::on_rows(const LogEvent& event) {
  auto& transaction = open();
  RowDecoder decoder(event);
  const auto found = maps_.find(decoder.table_id());
  if (found == maps_.end()) return widen(anything);
  const auto& map = found->second;
  const auto& catalog = transaction.catalog;
  const auto* const table = catalog ? catalog->table(map.name.schema, map.name.name) : nullptr;
  if (sql::defines_server(map.name)) {
    widen(anything);
  } else if (!table) {
    on_unknown_table(map.name, decoder);
  } else {
    effects_.touch(cache::table_tag(table->name), position_);
    if (transaction.xa) transaction.xa->add({.tables = {table->name}});
    if (table->engine != "InnoDB") effects_.on_unordered(position_);
    if (is_merge_table(table)) widen_merged_tables();
    if (!read_rows(decoder, map, *table)) {
      widen(table->name);
      // With versioning, a delete is logged as an update.
      const bool deletes = !decoder.has_after() || table->system_versioned,
                 updates = decoder.has_before() && decoder.has_after();
      for (const auto& child : catalog->cascades(table->name, deletes, updates)) widen(child);
    }
    if (decoder.has_before())
      for (const auto& child : catalog->cascades_in_doubt()) widen(child);
  }
  if (decoder.ends_statement()) maps_.clear();
}

void Interpreter::on_unknown_table(const sql::TableName& name, const RowDecoder& rows) {
  // Hosting services write heartbeats there, and no read of it is cached.
  if (sql::is_system_schema(name.schema)) return widen(name);
  effects_.on_unordered(position_);
  const sql::Catalog* const catalog = open().catalog.get();
  const sql::Doubt doubt = catalog != nullptr ? catalog->doubt(name) : sql::Doubt::none;
  if (doubt == sql::Doubt::none) return widen(any_rows);
  widen(name);
  for (const auto& child : catalog->cascades(name, rows.has_before(), rows.has_before())) widen(child);
  if (doubt == sql::Doubt::rerouted || is_merge_table(catalog->last_known_table(name))) widen_merged_tables();
}

/// The log names a MERGE table, but the rows are in MyISAM tables.
void Interpreter::widen_merged_tables() {
  widen(sql::merged_tables(open().catalog.get()));
}

bool Interpreter::read_rows(RowDecoder& decoder, const TableMap& map, const sql::Table& table) {
  if (!fits(table, map.columns)) return false;
  auto& transaction = open();
  const bool wanted = subscribers_.want(table.name);
  const auto is_past_use = [&] { return !wanted && transaction.rows >= max_tagged_rows; };
  if (is_past_use()) return false;
  while (decoder.next(map.columns)) {
    if (is_past_use()) return false;
    tags_.clear();
    if (++transaction.rows <= max_tagged_rows)
      cache::add_row_tags(table, decoder.before(), decoder.after(), tags_);
    else
      effects_.touch(cache::bulk_tag(table.name), position_);
    for (const auto tag : tags_) effects_.touch(tag, position_);
    const cache::RowChange row{decoder.before(), decoder.after(), tags_};
    subscribers_.add_row(transaction.catalog, table, row);
    if (decoder.has_before() && !table.references.empty())
      follow_cascades(*transaction.catalog, table, row, *this);
  }
  return decoder.ok();
}

// A subscriber that has named the table keeps its real rows, and can make nothing of these.
void Interpreter::on_child_rows(const sql::Table& table, const cache::RowChange& rows) {
  auto& transaction = open();
  if (subscribers_.want(table.name) || ++transaction.child_rows > max_tagged_rows) return widen(table.name);
  effects_.touch(cache::table_tag(table.name), position_);
  for (const auto tag : rows.tags) effects_.touch(tag, position_);
  if (transaction.xa) transaction.xa->add({.tables = {table.name}});
  subscribers_.add_row(transaction.catalog, table, rows);
}

void Interpreter::widen(const sql::TableName& table) {
  effects_.touch(cache::table_tag(table), position_);
  effects_.touch(cache::bulk_tag(table), position_);
  subscribers_.hide(table);
  if (auto& xa = open().xa) xa->add({.tables = {table}});
}

void Interpreter::widen(const sql::Writes& writes) {
  for (const auto& table : writes.tables) widen(table);
  auto& transaction = open();
  for (const auto& [name, kind] : writes.redefined) {
    if (kind == sql::Redefinition::Kind::table || kind == sql::Redefinition::Kind::rerouted) widen(name);
    if (kind != sql::Redefinition::Kind::schema) continue;
    if (!transaction.catalog) {
      subscribers_.hide_all();
      continue;
    }
    for (const sql::Table& table : transaction.catalog->tables())
      if (sql::same_word(table.name.schema, name.schema)) widen(table.name);
  }
  if (!writes.everything && !writes.defines() && writes.accounts.empty()) return;
  effects_.on_wide_change(writes, position_);
  if (writes.everything && (writes.definitions || !writes.privileges)) subscribers_.hide_all();
  if (transaction.xa) transaction.xa->add(writes);
  // The rows of CREATE TABLE ... SELECT follow it in the same transaction.
  if (writes.defines()) transaction.catalog = writes.definitions ? nullptr : effects_.catalog();
}

}  // namespace rowstash::changes
