//! Durations as kubectl reads and prints them.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

/// Parses `90s`, `1m30s` or `500ms`. A bare number is seconds.
pub(crate) fn parse_duration(text: &str) -> Result<Duration, String> {
    let parsed = match text.parse::<u32>() {
        Ok(seconds) => Some(Duration::from_secs(seconds.into())),
        Err(_) => text
            .parse::<SignedDuration>()
            .ok()
            .and_then(|duration| duration.try_into().ok()),
    };
    let within_a_year = parsed.filter(|duration| duration.as_secs() <= 366 * 86_400);
    within_a_year.ok_or_else(|| format!("{text:?} is not a duration such as 30s, 5m or 1h30m, of at most a year"))
}

/// The largest unit that says enough: `45s`, `3h`, `12d`.
pub(crate) fn brief(duration: Duration) -> String {
    match duration.as_secs() {
        0 if !duration.is_zero() => format!("{}ms", duration.as_millis()),
        seconds @ 0..120 => format!("{seconds}s"),
        seconds @ 120..7200 => format!("{}m", seconds / 60),
        seconds @ 7200..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

/// Whole seconds since `then`; zero if a clock is ahead.
pub(crate) fn since(then: Timestamp, now: Timestamp) -> Duration {
    Duration::from_secs((now.as_second() - then.as_second()).try_into().unwrap_or(0))
}

pub(crate) fn parse_date(text: &str) -> Result<jiff::civil::Date, String> {
    text.parse()
        .map_err(|_| format!("{text:?} is not a date such as 2030-01-31"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_read_as_in_kubectl() {
        let millis = |text: &str| parse_duration(text).map(|duration| duration.as_millis());
        assert_eq!(
            ["0", "0s", "7", "1m30s", "1.5s", "250ms"].map(millis),
            [0, 0, 7000, 90_000, 1500, 250].map(Ok)
        );
        assert!(
            ["", "-1s", "soon", "99999999h"]
                .into_iter()
                .all(|text| millis(text).is_err())
        );
    }
}
