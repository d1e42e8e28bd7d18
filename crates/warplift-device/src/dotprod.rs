//! Dot products of small integers that are packed in words. The sums wrap.

ptx_table! {
    /// `c` plus the products of the four unsigned bytes of `a` and `b`.
    safe (a: u32, b: u32, c: u32) -> u32 = Pure(.. "$0, $1, $2, $3;") [] {
        dp4a_u32 "dp4a.u32.u32",
    }
    /// `c` plus the products of the four signed bytes of `a` and `b`.
    safe (a: u32, b: u32, c: i32) -> i32 = Pure(.. "$0, $1, $2, $3;") [] {
        dp4a_s32 "dp4a.s32.s32",
    }
    /// `c` plus the products of `a`'s unsigned halves and `b`'s two low bytes.
    safe (a: u32, b: u32, c: u32) -> u32 = Pure(.. "$0, $1, $2, $3;") [] {
        dp2a_u32 "dp2a.lo.u32.u32",
    }
    /// `c` plus the products of `a`'s signed halves and `b`'s two low bytes.
    safe (a: u32, b: u32, c: i32) -> i32 = Pure(.. "$0, $1, $2, $3;") [] {
        dp2a_s32 "dp2a.lo.s32.s32",
    }
}
