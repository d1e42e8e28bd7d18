//! Picks four bytes out of eight: 0 to 3 are those of `a`, and 4 to 7 those of `b`.

ptx_table! {
    /// Each nibble of `selector` picks a byte, or with its top bit set, that byte's sign.
    safe (a: u32, b: u32, selector: u32) -> u32 = Pure(.. "$0, $1, $2, $3;") [] {
        prmt "prmt.b32",
    }
    /// Four bytes from `selector % 4` on, forwards or backwards.
    safe (a: u32, b: u32, selector: u32) -> u32 = Pure(.. "$0, $1, $2, $3;") [] {
        prmt_f4e "prmt.b32.f4e", prmt_b4e "prmt.b32.b4e",
    }
    /// Repeats byte `selector % 4`, or half `selector % 2`.
    safe (a: u32, selector: u32) -> u32 = Pure(.. "$0, $1, 0, $2;") [] {
        prmt_rc8 "prmt.b32.rc8", prmt_rc16 "prmt.b32.rc16",
    }
    /// Copies byte `selector % 4` over those below it (`ecl`) or above it (`ecr`).
    safe (a: u32, selector: u32) -> u32 = Pure(.. "$0, $1, 0, $2;") [] {
        prmt_ecl "prmt.b32.ecl", prmt_ecr "prmt.b32.ecr",
    }
}
