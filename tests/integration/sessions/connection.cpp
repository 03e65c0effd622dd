#include "connection.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <boost/uuid/detail/sha1.hpp>
#include <set>
#include <sstream>

#include "support/client.hpp"

namespace rowstash::test {
namespace {

using namespace std::string_literals;

constexpr std::chrono::seconds longest_silence(10);
constexpr unsigned more_results = 0x8, cursor_exists = 0x40, state_changed = 0x4000;
/// These flags tell how one execution went on the server: which indexes it used, whether it was slow, and
/// whether it had to be prepared again.
constexpr unsigned flags_of_the_plan = 0x10 | 0x20 | 0x400 | 0x800;

struct Lost : std::runtime_error {
  using std::runtime_error::runtime_error;
};

std::string sha1(const std::string& bytes) {
  boost::uuids::detail::sha1 hash;
  hash.process_bytes(bytes.data(), bytes.size());
  boost::uuids::detail::sha1::digest_type digest;
  hash.get_digest(digest);
  std::string out;
  for (const auto word : digest)
    for (std::size_t left = sizeof word; left-- > 0;) out += static_cast<char>(word >> (8 * left));
  return out;
}

std::string password_proof(const std::string& salt) {
  std::string proof = sha1(account_password);
  const std::string mask = sha1(salt + sha1(proof));
  for (std::size_t at = 0; at < proof.size(); ++at) proof[at] = static_cast<char>(proof[at] ^ mask[at]);
  return proof;
}

std::string counted(const std::string& text) {
  return static_cast<char>(text.size()) + text;
}

std::uint64_t take_length(std::string_view& bytes) {
  const std::uint64_t first = number_at(bytes, 0, 1);
  const std::size_t size = first < 0xfc ? 0 : first == 0xfc ? 2 : first == 0xfd ? 3 : 8;
  const std::uint64_t value = size == 0 ? first : number_at(bytes, 1, size);
  bytes = bytes.substr(1 + size);
  return value;
}

std::string_view take_counted(std::string_view& bytes) {
  const std::size_t size = take_length(bytes);
  const std::string_view taken = bytes.substr(0, size);
  bytes.remove_prefix(taken.size());
  return taken;
}

/// An OK's message and tracked changes. MariaDB lists the changes in an order that differs between its
/// processes. Two kinds of entry say nothing, and depend on how the server came by its state: the schema that
/// the client already has, after a statement that was prepared in another, and MySQL's state of a transaction
/// after START TRANSACTION, which no client here has asked for.
std::string sorted_changes(std::string_view bytes, std::string& schema) {
  constexpr std::size_t of_schema = 1, of_transaction = 5;
  std::string text(bytes.empty() ? "" : take_counted(bytes));
  std::multiset<std::string> changes;
  for (std::string_view rest = bytes.empty() ? "" : take_counted(bytes); !rest.empty();) {
    const std::size_t type = take_length(rest);
    const std::string change(take_counted(rest));
    if (type == of_transaction || (type == of_schema && std::exchange(schema, change) == change)) continue;
    changes.insert(std::to_string(type) + ':' + change);
  }
  for (const std::string& change : changes) text += " changed " + change;
  return text.append(bytes);
}

bool starts(const std::string& packet, unsigned byte) {
  return number_at(packet, 0, 1) == byte;
}

}  // namespace

std::string little_endian(std::uint64_t value, std::size_t size) {
  std::string bytes;
  for (; size > 0; --size, value >>= 8) bytes += static_cast<char>(value);
  return bytes;
}

std::uint64_t number_at(std::string_view bytes, std::size_t from, std::size_t size) {
  std::uint64_t value = 0;
  while (size-- > 0) value = value << 8 | static_cast<unsigned char>(bytes.at(from + size));
  return value;
}

std::string printable(std::string_view bytes) {
  std::string text;
  for (const unsigned char byte : bytes) {
    if (byte >= ' ' && byte <= '~' && byte != '\\')
      text += static_cast<char>(byte);
    else
      text += {'\\', "0123456789abcdef"[byte / 16], "0123456789abcdef"[byte % 16]};
  }
  return text;
}

std::string framed(const std::string& payload, unsigned sequence) {
  return little_endian(payload.size(), 3) + static_cast<char>(sequence) + payload;
}

Connection::Connection(std::uint16_t port, const Step& login)
    : socket_(port), tracks_(login.tracks), omits_eof_(login.omits_eof) {
  const std::string greeting = next_packet();
  const std::size_t after_version = greeting.find('\0') + 1;
  id_ = static_cast<std::uint32_t>(number_at(greeting, after_version, 4));
  salt_ = greeting.substr(after_version + 4, 8) + greeting.substr(after_version + 31, 12);
}

std::string Connection::command(const Step& step) {
  // Protocol 4.1 with a schema, transactions, several statements and results, and plugins.
  constexpr std::uint32_t usual = 0x000fa20d, session_track = 1U << 23, deprecate_eof = 1U << 24;
  const auto account = [&] { return "app\0"s + counted(password_proof(salt_)) + step.text + '\0'; };
  const auto statement = [&] { return little_endian(prepared_[step.slot].id, 4); };
  const std::string plugin = "mysql_native_password\0"s;
  switch (step.action) {
    case Action::connect:
      return little_endian(usual | (tracks_ ? session_track : 0) | (omits_eof_ ? deprecate_eof : 0), 4) +
             little_endian(1U << 24, 4) + little_endian(step.collation, 1) + std::string(23, '\0') +
             account() + plugin;
    case Action::change_user:
      return '\x11' + account() + little_endian(step.collation, 2) + plugin;
    case Action::quit:
      return "\x01";
    case Action::init_db:
      return '\x02' + step.text;
    case Action::ping:
      return "\x0e";
    case Action::reset:
      return "\x1f";
    case Action::prepare:
      return '\x16' + step.text;
    case Action::execute:
      return '\x17' + statement() + execute_command(step);
    case Action::close:
      return '\x19' + statement();
    case Action::reset_statement:
      return '\x1a' + statement();
    case Action::fetch:
      return '\x1c' + statement() + little_endian(2, 4);
    default:
      return '\x03' + step.text;
  }
}

/// A statement has at most one parameter, which is always sent as a string.
std::string Connection::execute_command(const Step& step) {
  const Prepared& statement = prepared_[step.slot];
  std::string bytes = little_endian(step.cursor ? 1 : 0, 1) + little_endian(1, 4);
  if (statement.parameters == 0) return bytes;
  bytes += statement.has_types && step.omits_types ? "\0\0"s : "\0\1\xfe\0"s;
  return step.long_data ? bytes : bytes + counted(step.text);
}

void Connection::send(const Step& step) {
  std::string bytes = framed(command(step), step.action == Action::connect ? 1 : 0);
  if (step.long_data && prepared_[step.slot].parameters > 0)
    bytes.insert(0, framed('\x18' + little_endian(prepared_[step.slot].id, 4) + "\0\0"s + step.text));
  write(bytes);
}

/// A failure shows when the reply is read.
void Connection::write(const std::string& bytes) const {
  ::send(socket_.descriptor(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
}

Reply Connection::receive(const Step& step) {
  Reply reply;
  try {
    if (step.action == Action::connect || step.action == Action::change_user)
      read_login(reply);
    else if (step.action == Action::prepare)
      read_prepared(step, reply);
    else if (step.action == Action::fetch)
      read_rows(reply);
    else if (step.action != Action::close && step.action != Action::quit)
      read_results(reply);
  } catch (const Lost& lost) {
    reply.lines.emplace_back(lost.what());
    reply.lost = true;
  }
  // MySQL says where these columns come from in two ways, even to two direct connections.
  if ((step.effects & effect::shows_catalog) != 0)
    std::erase_if(reply.lines, [](const std::string& line) { return line.starts_with("column"); });
  if (step.action == Action::execute) prepared_[step.slot].has_types = reply.error == 0;
  return reply;
}

bool Connection::is_readable(std::chrono::microseconds wait) const {
  pollfd end{socket_.descriptor(), POLLIN, 0};
  const timespec limit{wait.count() / 1'000'000, wait.count() % 1'000'000 * 1000};
  return ppoll(&end, 1, &limit, nullptr) > 0;
}

bool Connection::ends() const {
  std::array<char, 4096> bytes;
  while (is_readable(longest_silence))
    if (recv(socket_.descriptor(), bytes.data(), bytes.size(), 0) <= 0) return true;
  return false;
}

void Connection::reset_at_close() const {
  const linger at_once{1, 0};
  setsockopt(socket_.descriptor(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
}

std::string Connection::next_packet() {
  while (unread_.size() < 4 || unread_.size() < 4 + number_at(unread_, 0, 3)) {
    if (!is_readable(longest_silence)) throw Lost("silence");
    std::array<char, 16384> bytes;
    const ssize_t got = recv(socket_.descriptor(), bytes.data(), bytes.size(), 0);
    if (got <= 0) throw Lost("closed");
    unread_.append(bytes.data(), static_cast<std::size_t>(got));
  }
  std::string packet = unread_.substr(4, number_at(unread_, 0, 3));
  sequence_ = static_cast<unsigned>(number_at(unread_, 3, 1));
  unread_.erase(0, 4 + packet.size());
  return packet;
}

void Connection::read_login(Reply& reply) {
  std::string packet = next_packet();
  while (starts(packet, 0xfe)) {
    salt_ = packet.substr(packet.find('\0') + 1, 20);
    write(framed(password_proof(salt_), sequence_ + 1));
    packet = next_packet();
  }
  note_end(packet, reply);
}

void Connection::read_prepared(const Step& step, Reply& reply) {
  const std::string packet = next_packet();
  if (!starts(packet, 0)) {
    note_end(packet, reply);
    return;
  }
  const std::size_t columns = number_at(packet, 5, 2), parameters = number_at(packet, 7, 2);
  prepared_[step.slot] = {static_cast<std::uint32_t>(number_at(packet, 1, 4)), parameters};
  reply.lines.push_back("prepared " + packet.substr(5));
  if (parameters > 0) read_definitions(parameters, reply);
  if (columns > 0) read_definitions(columns, reply);
}

void Connection::read_results(Reply& reply) {
  for (unsigned status = more_results; (status & more_results) != 0;) {
    const std::string packet = next_packet();
    if (starts(packet, 0) || starts(packet, 0xff)) {
      status = note_end(packet, reply);
      continue;
    }
    status = read_definitions(number_at(packet, 0, 1), reply);
    if ((status & cursor_exists) == 0) status = read_rows(reply);
  }
}

unsigned Connection::read_definitions(std::size_t count, Reply& reply) {
  for (; count > 0; --count) reply.lines.push_back("column " + next_packet());
  return omits_eof_ ? 0 : note_end(next_packet(), reply);
}

unsigned Connection::read_rows(Reply& reply) {
  for (;;) {
    const std::string packet = next_packet();
    if (starts(packet, 0xfe) || starts(packet, 0xff)) return note_end(packet, reply);
    // A client's ids for its statements are the proxy's, but the server's messages have the server's.
    const std::size_t id = packet.find("The statement (");
    reply.lines.push_back("row " + (id == std::string::npos ? packet : packet.substr(0, id - 1)));
  }
}

unsigned Connection::note_end(const std::string& packet, Reply& reply) {
  constexpr unsigned interrupted = 1317;
  if (starts(packet, 0xff)) {
    reply.error = static_cast<unsigned>(number_at(packet, 1, 2));
    reply.message = packet.substr(9);
    // How much of its result a statement had sent when it was killed is a matter of chance.
    if (reply.error == interrupted) reply.lines.clear();
    reply.lines.push_back("error " + std::to_string(reply.error) + ' ' + packet.substr(4, 5));
    return 0;
  }
  const bool is_eof = starts(packet, 0xfe) && !omits_eof_;
  std::string_view rest = std::string_view(packet).substr(1);
  std::ostringstream line;
  line << "end";
  if (!is_eof) line << " affected=" << take_length(rest) << " insert_id=" << take_length(rest);
  const auto status = static_cast<unsigned>(number_at(rest, is_eof ? 2 : 0, 2));
  line << " warnings=" << number_at(rest, is_eof ? 0 : 2, 2) << " status=0x" << std::hex
       << (status & ~flags_of_the_plan & ~state_changed)
       << " more=" << (tracks_ ? sorted_changes(rest.substr(4), schema_) : std::string(rest.substr(4)));
  reply.lines.push_back(line.str());
  return status;
}

}  // namespace rowstash::test
