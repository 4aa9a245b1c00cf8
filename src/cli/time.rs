//! Parses the times that flags such as `--since` and `--at` take.

use jiff::civil::{Date, DateTime, Weekday};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, ZonedDateTime};

const EXPECTED: &str = "expected a date such as 2026-01-31, a time such as 2026-01-31T10:15, \
                        yesterday, a day such as monday, or an age such as 2h or \"2 days ago\"";

const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// Which moment a whole day stands for.
#[derive(Clone, Copy)]
enum Bound {
    Start,
    End,
}

/// Parses a time. A whole day means the start of that day.
pub fn parse_start_time(text: &str) -> Result<Timestamp, &'static str> {
    parse(text, Bound::Start, &Timestamp::now().to_zoned_datetime(TimeZone::system()))
        .ok_or(EXPECTED)
}

/// Parses a time. A whole day means the end of that day.
pub fn parse_end_time(text: &str) -> Result<Timestamp, &'static str> {
    parse(text, Bound::End, &Timestamp::now().to_zoned_datetime(TimeZone::system())).ok_or(EXPECTED)
}

fn parse(text: &str, bound: Bound, now: &ZonedDateTime) -> Option<Timestamp> {
    let in_local_zone = |time: DateTime| now.time_zone().to_timestamp(time).ok();
    // Git users also write `2.days.ago`.
    let words = text.trim().to_lowercase().replace(".ago", " ago");
    if let Some(day) = parse_day(&words, now.date()) {
        return in_local_zone(match bound {
            Bound::Start => day.at(0, 0, 0, 0),
            Bound::End => day.at(23, 59, 59, 999_999_999),
        });
    }
    if words == "now" {
        return Some(now.timestamp());
    }
    let local_time = || in_local_zone(text.parse().ok()?);
    text.parse().ok().or_else(local_time).or_else(|| time_of_age(&words, now))
}

/// As in git, the name of a weekday means the last such day before today.
fn parse_day(words: &str, today: Date) -> Option<Date> {
    match words {
        "today" => Some(today),
        "yesterday" => today.yesterday().ok(),
        _ if words.len() == "2026-01-31".len() && words.contains('-') => words.parse().ok(),
        _ => {
            let name = words.strip_prefix("last ").unwrap_or(words);
            let index = WEEKDAYS.iter().position(|day| *day == name || day[..3] == *name)?;
            today.nth_weekday(-1, Weekday::from_monday_zero_offset(index as i8).ok()?).ok()
        }
    }
}

/// The time that an age such as `2h` or `2 days ago` goes back to.
fn time_of_age(words: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    let age = words.trim_end_matches("ago").trim();
    let span: Span = age.parse().or_else(|_| age.replace('.', " ").parse()).ok()?;
    if span.is_negative() {
        return None;
    }
    Some(now.checked_sub(span).ok()?.timestamp())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Parses `text` on a Wednesday at 15:00, two hours east of UTC.
    fn parsed(text: &str, bound: Bound) -> Option<String> {
        let zone = TimeZone::fixed(jiff::tz::offset(2));
        let now =
            "2026-03-11T13:00:00Z".parse::<Timestamp>().unwrap().to_zoned_datetime(zone.clone());
        Some(parse(text, bound, &now)?.to_zoned_datetime(zone).strftime("%m-%d %H:%M").to_string())
    }

    #[test]
    fn a_day_starts_and_ends_at_local_midnight() {
        let days = [
            ("today", "03-11"),
            ("yesterday", "03-10"),
            ("Monday", "03-09"),
            ("last fri", "03-06"),
            ("wednesday", "03-04"),
            ("2026-01-31", "01-31"),
        ];
        for (text, day) in days {
            assert_eq!(parsed(text, Bound::Start), Some(format!("{day} 00:00")), "{text}");
            assert_eq!(parsed(text, Bound::End), Some(format!("{day} 23:59")), "{text}");
        }
    }

    #[test]
    fn ages_and_exact_times_name_one_moment() {
        let moments = [
            ("now", "03-11 15:00"),
            ("2h", "03-11 13:00"),
            ("1.5h", "03-11 13:30"),
            ("90 minutes ago", "03-11 13:30"),
            ("2 days ago", "03-09 15:00"),
            ("2.days.ago", "03-09 15:00"),
            ("1 week ago", "03-04 15:00"),
            ("1 month ago", "02-11 15:00"),
            ("2026-01-31T10:15", "01-31 10:15"),
            ("2026-01-31 10:15:00", "01-31 10:15"),
            ("2026-01-31T10:15:00Z", "01-31 12:15"),
        ];
        for (text, moment) in moments {
            assert_eq!(parsed(text, Bound::End).as_deref(), Some(moment), "{text}");
        }
    }

    #[test]
    fn other_text_is_refused() {
        for text in ["", "ago", "soon", "-2h", "2026-02-30", "mo", "99999999 years ago"] {
            assert_eq!(parsed(text, Bound::Start), None, "{text}");
        }
    }
}
