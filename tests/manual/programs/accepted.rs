//! All of the manual's programs that must build. It runs the one that its argument names.

include!(concat!(env!("MANUAL_SOURCES"), "/accepted.rs"));
