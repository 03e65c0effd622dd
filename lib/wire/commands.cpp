#include "wire/commands.hpp"

#include "wire/frame.hpp"

namespace rowstash::wire {
namespace {

constexpr std::uint8_t unsigned_flag = 0x80;

bool has_attributes(Capabilities capabilities) {
  return (capabilities & capability::query_attributes) != 0;
}

/// A bitmap of NULLs, whether types follow, the types (with attributes, a name after each), the values.
std::optional<Execute> split_arguments(std::string_view payload, Reader in, Execute execute,
                                       Capabilities capabilities) {
  constexpr std::size_t most_parameters = 0xFFFF;
  if (execute.count > most_parameters) return std::nullopt;
  execute.nulls = in.bytes((execute.count + 7) / 8);
  execute.before = payload.substr(0, payload.size() - in.rest().size());
  if (execute.count != 0 && in.u8() != 0) {
    const auto start = in.rest();
    for (std::size_t i = 0; i < execute.count && in.ok(); ++i) {
      in.u16();
      if (has_attributes(capabilities)) in.lenenc_string();
    }
    execute.types = start.substr(0, start.size() - in.rest().size());
  }
  execute.values = in.rest();
  return in.ok() ? std::optional(execute) : std::nullopt;
}

/// Gives what follows the values.
std::optional<std::string_view> read_values(const Execute& execute, std::string_view types,
                                            Capabilities capabilities, std::vector<Parameter>& out) {
  out.clear();
  Reader type_in(types);
  Reader value_in(execute.values);
  for (std::size_t i = 0; i < execute.count && type_in.ok(); ++i) {
    Parameter& parameter = out.emplace_back();
    parameter.type = static_cast<Type>(type_in.u8());
    parameter.is_unsigned = (type_in.u8() & unsigned_flag) != 0;
    if (has_attributes(capabilities)) type_in.lenenc_string();
    parameter.is_null = (execute.nulls[i / 8] >> i % 8 & 1) != 0 || parameter.type == Type::null;
    if (!parameter.is_null) parameter.bytes = read_binary_value(value_in, parameter.type);
  }
  // Types that an earlier execute sent may describe attributes which this one does not have.
  const bool types_fit = type_in.ok() && (type_in.empty() || execute.count == 0);
  return types_fit && value_in.ok() ? std::optional(value_in.rest()) : std::nullopt;
}

std::string statement_command(Command command, std::uint32_t id) {
  std::string out(1, static_cast<char>(command));
  put_fixed(out, id, 4);
  return out;
}

}  // namespace

std::optional<std::string_view> query_text(std::string_view payload, Capabilities capabilities) {
  Reader in(payload);
  in.u8();
  if (!has_attributes(capabilities)) return in.rest();
  const std::size_t count = in.lenenc();
  in.lenenc();
  const auto attributes = split_arguments(payload, in, {.count = count}, capabilities);
  if (!attributes) return std::nullopt;
  std::vector<Parameter> ignored;
  return read_values(*attributes, attributes->types, capabilities, ignored);
}

std::optional<Execute> parse_execute(std::string_view payload, std::size_t parameter_count,
                                     Capabilities capabilities) {
  constexpr std::uint8_t count_follows = 0x8;
  Reader in(payload);
  in.bytes(5);
  Execute execute{.flags = in.u8(), .count = parameter_count};
  in.u32();
  if (has_attributes(capabilities) && (parameter_count != 0 || (execute.flags & count_follows) != 0))
    execute.count = in.lenenc();
  if (execute.count < parameter_count) return std::nullopt;
  return split_arguments(payload, in, execute, capabilities);
}

bool parse_parameters(const Execute& execute, std::string_view types, Capabilities capabilities,
                      std::vector<Parameter>& out) {
  const auto rest = read_values(execute, types, capabilities, out);
  // Node's mysql2 sends a count of attributes even where the server looks for none.
  return rest && (rest->empty() || execute.count == 0);
}

std::string encode_execute(const Execute& execute, std::uint32_t id, std::string_view types) {
  std::string out = statement_command(Command::execute, id);
  out.append(execute.before.substr(out.size()));
  if (execute.count != 0) out.append(1, types.empty() ? '\0' : '\1').append(types);
  return out.append(execute.values);
}

std::string encode_query(std::string_view sql, Capabilities capabilities) {
  std::string out(1, static_cast<char>(Command::query));
  if (has_attributes(capabilities)) out.append("\0\1", 2);
  return out.append(sql);
}

std::string encode_execute(std::uint32_t id, std::span<const Parameter> parameters,
                           Capabilities capabilities) {
  std::string out = statement_command(Command::execute, id);
  put_fixed(out, 0, 1);
  put_fixed(out, 1, 4);
  if (parameters.empty()) return out;
  if (has_attributes(capabilities)) put_lenenc(out, parameters.size());
  std::string nulls((parameters.size() + 7) / 8, '\0');
  std::string types(1, '\1');
  std::string values;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const Parameter& parameter = parameters[i];
    put_fixed(types, static_cast<std::uint8_t>(parameter.type), 1);
    put_fixed(types, parameter.is_unsigned ? unsigned_flag : 0, 1);
    if (has_attributes(capabilities)) put_lenenc(types, 0);
    if (parameter.is_null)
      nulls[i / 8] = static_cast<char>(nulls[i / 8] | 1 << i % 8);
    else
      put_binary_value(values, parameter.type, parameter.bytes);
  }
  return out + nulls + types + values;
}

void set_statement_id(std::string& payload, std::uint32_t id) {
  if (payload.size() > sizeof id)
    boost::endian::store_little_u32(reinterpret_cast<unsigned char*>(&payload[1]), id);
}

void set_prepared_id(std::string& reply, std::uint32_t id) {
  constexpr std::size_t at = header_size + 1;
  if (reply.size() >= at + sizeof id && reply[header_size] == marker::ok)
    boost::endian::store_little_u32(reinterpret_cast<unsigned char*>(&reply[at]), id);
}

std::string encode_close(std::uint32_t id) {
  return statement_command(Command::close, id);
}

}  // namespace rowstash::wire
