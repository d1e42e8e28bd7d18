//! One of the manual's programs that must fail to build.

include!(concat!(env!("MANUAL_SOURCES"), "/refused.rs"));
