//! What the kernel log plugins share: times, and the wording of an incident's age.

use gpucheck_sdk::LogRecord;

/// When a line was logged, on whichever clocks its log has.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Moment {
    /// Seconds since 1970.
    pub unix_time: Option<f64>,
    /// Seconds since boot.
    pub uptime: Option<f64>,
}

impl From<&LogRecord> for Moment {
    fn from(record: &LogRecord) -> Self {
        Self { unix_time: record.unix_time, uptime: record.uptime }
    }
}

impl Moment {
    /// Whether two lines are close enough to be one incident. Lines with no common clock are.
    pub fn is_near(self, other: Self, seconds: f64) -> bool {
        let times = self.uptime.zip(other.uptime).or(self.unix_time.zip(other.unix_time));
        times.is_none_or(|(a, b)| (a - b).abs() <= seconds)
    }

    /// `3 h ago`, `12 min after boot` or `at an unknown time`.
    pub fn describe(self, now: i64) -> String {
        match (self.unix_time, self.uptime) {
            (Some(time), _) => format!("{} ago", span(now as f64 - time)),
            (None, Some(uptime)) => format!("{} after boot", span(uptime)),
            (None, None) => "at an unknown time".into(),
        }
    }
}

fn span(seconds: f64) -> String {
    match seconds as u64 {
        seconds @ ..120 => format!("{seconds} s"),
        seconds @ ..7_200 => format!("{} min", seconds / 60),
        seconds @ ..172_800 => format!("{} h", seconds / 3_600),
        seconds => format!("{} days", seconds / 86_400),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn describes_each_kind_of_clock() {
        let at = |unix_time, uptime| Moment { unix_time, uptime }.describe(100_000);
        assert_eq!(at(Some(89_200.0), Some(5.0)), "3 h ago");
        assert_eq!(at(Some(100_060.0), None), "0 s ago");
        assert_eq!(at(None, Some(720.0)), "12 min after boot");
        assert_eq!(at(None, None), "at an unknown time");
    }
}
