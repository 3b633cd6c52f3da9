//! Says in a few characters how long ago something happened.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ages {
    /// Text that is printed once shows seconds.
    InSeconds,
    /// A view that stays open shows only minutes, so that it does not change every second.
    InMinutes,
}

impl Ages {
    pub fn age(self, secs: u64) -> String {
        if self.is_now(secs) {
            "now".into()
        } else {
            age(secs)
        }
    }

    pub fn ago(self, secs: u64) -> String {
        if self.is_now(secs) {
            "just now".into()
        } else {
            format!("{} ago", age(secs))
        }
    }

    fn is_now(self, secs: u64) -> bool {
        self == Self::InMinutes && secs < 60
    }
}

pub fn age(secs: u64) -> String {
    match secs {
        0..60 => format!("{secs}s"),
        60..3600 => format!("{}m", secs / 60),
        3600..86400 => format!("{}h", secs / 3600),
        _ => format!("{}d", secs / 86400),
    }
}
