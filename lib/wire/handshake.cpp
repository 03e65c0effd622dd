#include "wire/handshake.hpp"

namespace rowstash::wire {
namespace {

void overwrite(std::string& bytes, std::size_t at, std::uint64_t value, std::size_t size) {
  std::string field;
  put_fixed(field, value, size);
  bytes.replace(at, size, field);
}

/// MariaDB clears the lowest bit, and then has more capabilities at the end of the padding.
Capabilities with_extension(Capabilities low, std::uint32_t extension) {
  return (low & capability::not_mariadb) != 0 ? low : low | Capabilities{extension} << 32;
}

std::string_view read_proof(Reader& in, Capabilities capabilities) {
  if ((capabilities & capability::lenenc_auth) != 0) return in.lenenc_string();
  return (capabilities & capability::secure_connection) != 0 ? in.bytes(in.u8()) : in.nul_string();
}

void put_nul_string(std::string& out, std::string_view text) {
  out.append(text).push_back('\0');
}

void put_plugin_and_attributes(std::string& out, const Hello& hello) {
  put_nul_string(out, hello.plugin);
  if ((hello.capabilities & capability::connect_attributes) == 0) return;
  out += hello.attributes.empty() ? std::string(1, '\0') : hello.attributes;
}

/// Clients leave out the last fields, or the zero that ends them.
std::string last_string(Reader& in) {
  return std::string(in.rest().find('\0') == std::string_view::npos ? in.bytes(in.rest().size())
                                                                    : in.nul_string());
}

}  // namespace

// 10, version, id(4), nonce(8), 0, capabilities(2), collation, status(2), capabilities(2), the nonce's
// length, padding(6), MariaDB's capabilities(4), the rest of the nonce, 0, the plugin.
std::optional<Greeting> parse_greeting(std::string_view payload) {
  Reader in(payload);
  if (in.u8() != 10) return std::nullopt;
  Greeting greeting;
  greeting.version = in.nul_string();
  greeting.connection_id = in.u32();
  greeting.nonce = in.bytes(8);
  in.u8();
  Capabilities low = in.u16();
  greeting.collation = in.u8();
  in.u16();
  low |= Capabilities{in.u16()} << 16;
  in.bytes(7);
  greeting.capabilities = with_extension(low, in.u32());
  greeting.nonce += in.bytes(12);
  last_string(in);
  greeting.plugin = last_string(in);
  return in.ok() ? std::optional(std::move(greeting)) : std::nullopt;
}

std::string with_server_capabilities(std::string_view payload, Capabilities capabilities) {
  std::string out(payload);
  const std::size_t at = payload.find('\0') + 14;
  overwrite(out, at, capabilities, 2);
  overwrite(out, at + 5, capabilities >> 16, 2);
  overwrite(out, at + 14, capabilities >> 32, 4);
  return out;
}

std::string with_id_and_nonce(std::string_view payload, std::uint32_t id, std::string_view nonce) {
  std::string out(payload);
  const std::size_t at = payload.find('\0') + 1;
  overwrite(out, at, id, 4);
  out.replace(at + 4, 8, nonce.substr(0, 8));
  return out.replace(at + 31, 12, nonce.substr(8));
}

// Capabilities(4), largest packet(4), collation, padding(19), MariaDB's capabilities(4).
Capabilities client_capabilities(std::string_view payload) {
  Reader in(payload);
  const Capabilities low = in.u32();
  in.bytes(24);
  const Capabilities all = with_extension(low, in.u32());
  return in.ok() ? all : 0;
}

std::optional<Hello> parse_hello(std::string_view payload) {
  Hello hello{.capabilities = client_capabilities(payload)};
  Reader in(payload);
  in.bytes(8);
  hello.collation = in.u8();
  in.bytes(hello_prefix_size - 9);
  hello.user = in.nul_string();
  hello.proof = read_proof(in, hello.capabilities);
  if ((hello.capabilities & capability::with_schema) != 0) hello.schema = last_string(in);
  if ((hello.capabilities & capability::plugin_auth) != 0) hello.plugin = last_string(in);
  hello.attributes = in.rest();
  return in.ok() ? std::optional(std::move(hello)) : std::nullopt;
}

std::string with_client_capabilities(std::string_view payload, Capabilities capabilities) {
  std::string out(payload);
  overwrite(out, 0, capabilities, 4);
  overwrite(out, hello_prefix_size - 4, capabilities >> 32, 4);
  return out;
}

std::optional<Hello> parse_change_user(std::string_view payload, Capabilities capabilities) {
  Hello hello{.capabilities = capabilities};
  Reader in(payload);
  in.u8();
  hello.user = in.nul_string();
  hello.proof = read_proof(in, capabilities & ~capability::lenenc_auth);
  hello.schema = last_string(in);
  if (!in.empty()) hello.collation = in.u16();
  hello.plugin = last_string(in);
  hello.attributes = in.rest();
  return in.ok() ? std::optional(std::move(hello)) : std::nullopt;
}

std::string encode_hello(const Hello& hello) {
  constexpr std::uint32_t largest_packet = 1 << 30;
  constexpr std::uint16_t utf8mb4_general_ci = 45;
  const Capabilities capabilities =
      (hello.capabilities & ~capability::with_schema) | (hello.schema.empty() ? 0 : capability::with_schema);
  std::string out;
  put_fixed(out, capabilities, 4);
  put_fixed(out, largest_packet, 4);
  put_fixed(out, hello.has_wide_collation() ? utf8mb4_general_ci : hello.collation, 1);
  out.append(19, '\0');
  put_fixed(out, capabilities >> 32, 4);
  put_nul_string(out, hello.user);
  put_lenenc_string(out, hello.proof);
  if (!hello.schema.empty()) put_nul_string(out, hello.schema);
  put_plugin_and_attributes(out, hello);
  return out;
}

std::string encode_change_user(const Hello& hello) {
  std::string out(1, static_cast<char>(Command::change_user));
  put_nul_string(out, hello.user);
  put_lenenc_string(out, hello.proof);
  put_nul_string(out, hello.schema);
  put_fixed(out, hello.collation, 2);
  put_plugin_and_attributes(out, hello);
  return out;
}

}  // namespace rowstash::wire
