#include "base/zone.h"

#include "base/datetime.h"

#include <cctz/time_zone.h>

#include <algorithm>
#include <atomic>
#include <memory>
#include <string_view>

struct silt_zone {
    std::string name;
    cctz::time_zone rules;
    int32_t standard_offset;
    const silt_zone *next;
};

namespace {

constexpr size_t max_name_size = 64;
constexpr int max_offset_hours = 18;

/* Zones are only ever pushed, so readers need no lock, and a fork cannot catch one held. */
std::atomic<const silt_zone *> known_zones[1024];

/* The short names that Java accepts, which the time zone database lacks or reads otherwise. */
constexpr std::string_view short_names[][2] = {{"ACT", "Australia/Darwin"},
                                               {"AET", "Australia/Sydney"},
                                               {"AGT", "America/Argentina/Buenos_Aires"},
                                               {"ART", "Africa/Cairo"},
                                               {"AST", "America/Anchorage"},
                                               {"BET", "America/Sao_Paulo"},
                                               {"BST", "Asia/Dhaka"},
                                               {"CAT", "Africa/Harare"},
                                               {"CNT", "America/St_Johns"},
                                               {"CST", "America/Chicago"},
                                               {"CTT", "Asia/Shanghai"},
                                               {"EAT", "Africa/Addis_Ababa"},
                                               {"ECT", "Europe/Paris"},
                                               {"EST", "-05:00"},
                                               {"HST", "-10:00"},
                                               {"IET", "America/Indiana/Indianapolis"},
                                               {"IST", "Asia/Kolkata"},
                                               {"JST", "Asia/Tokyo"},
                                               {"MIT", "Pacific/Apia"},
                                               {"MST", "-07:00"},
                                               {"NET", "Asia/Yerevan"},
                                               {"NST", "Pacific/Auckland"},
                                               {"PLT", "Asia/Karachi"},
                                               {"PNT", "America/Phoenix"},
                                               {"PRT", "America/Puerto_Rico"},
                                               {"PST", "America/Los_Angeles"},
                                               {"SST", "Pacific/Guadalcanal"},
                                               {"VST", "Asia/Ho_Chi_Minh"}};

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_capital(char c) { return c >= 'A' && c <= 'Z'; }

/* `+h`, `+hh`, `+hhmm`, `+hhmmss`, `+h:m` or `+hh:mm:ss`. */
bool parse_offset(std::string_view text, int *seconds) {
    if (text.empty() || (text[0] != '+' && text[0] != '-')) return false;
    bool has_colons = text.find(':') != std::string_view::npos;
    if (!has_colons && text.size() > 2 && text.size() % 2 == 0) return false;
    int parts[3] = {0, 0, 0};
    size_t at = 1;
    for (size_t part = 0; part == 0 || at < text.size(); part++) {
        if (part == 3 || (part > 0 && has_colons && text[at++] != ':')) return false;
        size_t start = at;
        for (; at < text.size() && at < start + 2 && is_digit(text[at]); at++)
            parts[part] = parts[part] * 10 + (text[at] - '0');
        if (at == start) return false;
    }
    int size = parts[0] * 3600 + parts[1] * 60 + parts[2];
    *seconds = text[0] == '-' ? -size : size;
    return parts[1] < 60 && parts[2] < 60 && size <= max_offset_hours * 3600;
}

/* cctz opens whatever file a name spells, and reads `localtime` as the machine's zone. A region
 * starts with a capital and has no dots, so it cannot leave the database's folder. */
bool is_region_name(std::string_view name) {
    return !name.empty() && is_capital(name[0]) &&
           std::all_of(name.begin(), name.end(), [](char c) {
               return is_capital(c) || is_digit(c) || (c >= 'a' && c <= 'z') || c == '/' ||
                      c == '_' || c == '+' || c == '-';
           });
}

bool load_rules(std::string_view name, cctz::time_zone *rules) {
    for (const auto &pair : short_names)
        if (name == pair[0]) name = pair[1];
    std::string_view offset = name;
    for (std::string_view prefix : {"UTC", "GMT", "UT", "Z"})
        if (name == prefix) return true;
    for (std::string_view prefix : {"UT", "UTC", "GMT"})
        if (name.substr(0, prefix.size()) == prefix) offset = name.substr(prefix.size());
    int seconds;
    if (!parse_offset(offset, &seconds))
        return is_region_name(name) && cctz::load_time_zone(std::string(name), rules);
    *rules = cctz::fixed_time_zone(cctz::seconds(seconds));
    return true;
}

/* Daylight saving puts clocks forward, in one half of the year or the other. */
int32_t find_standard_offset(const cctz::time_zone &rules) {
    constexpr int settled_year = 2037;
    auto offset_in = [&](int month) {
        return rules.lookup(rules.lookup(cctz::civil_second(settled_year, month, 15)).pre).offset;
    };
    return std::min(offset_in(1), offset_in(7));
}

const silt_zone *intern(std::string_view name) {
    auto &bucket = known_zones[std::hash<std::string_view>()(name) % COUNT_OF(known_zones)];
    for (const silt_zone *zone = bucket.load(); zone; zone = zone->next)
        if (zone->name == name) return zone;
    auto zone = std::make_unique<silt_zone>();
    if (name.size() > max_name_size || !load_rules(name, &zone->rules)) return nullptr;
    zone->name = name;
    zone->standard_offset = find_standard_offset(zone->rules);
    zone->next = bucket.load();
    while (!bucket.compare_exchange_weak(zone->next, zone.get())) {
    }
    return zone.release();
}

} // namespace

silt_status silt_zone_find(silt_bytes name, const silt_zone **out, silt_error *err) try {
    *out = nullptr;
    if (silt_bytes_is(name, "UTC")) return SILT_OK;
    *out = intern({name.data, name.size});
    if (*out) return SILT_OK;
    return silt_fail_as(err, SILT_INVALID, "INVALID_TIMEZONE",
                        "'%.*s' is not a known time zone; give a region such as 'Europe/Paris', or "
                        "an offset from '-18:00' to '+18:00'",
                        BYTES_ARGS(name));
} catch (const std::bad_alloc &) {
    return silt_no_memory(err);
}

const char *silt_zone_name(const silt_zone *zone) { return zone ? zone->name.c_str() : "UTC"; }

int32_t silt_zone_offset(const silt_zone *zone, int64_t instant) {
    if (!zone) return 0;
    cctz::seconds seconds(silt_floor_div(instant, SILT_MICROS_PER_SECOND));
    return zone->rules.lookup(cctz::time_point<cctz::seconds>(seconds)).offset;
}

int32_t silt_zone_standard_offset(const silt_zone *zone) {
    return zone ? zone->standard_offset : 0;
}

int32_t silt_zone_local_offset(const silt_zone *zone, int64_t local_seconds) {
    if (!zone) return 0;
    /* The offset from before a change gives Java's answer for both gaps and overlaps. */
    auto instant = zone->rules.lookup(cctz::civil_second() + local_seconds).pre;
    return static_cast<int32_t>(local_seconds - instant.time_since_epoch().count());
}

bool silt_zone_to_local(const silt_zone *zone, int64_t instant, int64_t *local) {
    int64_t offset = silt_zone_offset(zone, instant);
    return !__builtin_add_overflow(instant, offset * SILT_MICROS_PER_SECOND, local);
}

bool silt_zone_to_utc(const silt_zone *zone, int64_t local, int64_t *instant) {
    int64_t offset = silt_zone_local_offset(zone, silt_floor_div(local, SILT_MICROS_PER_SECOND));
    return !__builtin_sub_overflow(local, offset * SILT_MICROS_PER_SECOND, instant);
}
