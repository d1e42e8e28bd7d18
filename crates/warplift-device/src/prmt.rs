//! Picks four bytes out of eight: 0 to 3 are those of `a`, and 4 to 7 those of `b`.

pure_ops! {
    (a: u32, b: u32, selector: u32) -> u32 = "$0, $1, $2, $3", sm 75,
        "Each nibble of `selector` picks a byte, or with its top bit set, that byte's sign." {
        prmt "prmt.b32",
    }
    (a: u32, b: u32, selector: u32) -> u32 = "$0, $1, $2, $3", sm 75,
        "Four bytes from `selector % 4` on, forwards or backwards." {
        prmt_f4e "prmt.b32.f4e", prmt_b4e "prmt.b32.b4e",
    }
    (a: u32, selector: u32) -> u32 = "$0, $1, 0, $2", sm 75,
        "Repeats byte `selector % 4`, or half `selector % 2`." {
        prmt_rc8 "prmt.b32.rc8", prmt_rc16 "prmt.b32.rc16",
    }
    (a: u32, selector: u32) -> u32 = "$0, $1, 0, $2", sm 75,
        "Copies byte `selector % 4` over those below it (`ecl`) or above it (`ecr`)." {
        prmt_ecl "prmt.b32.ecl", prmt_ecr "prmt.b32.ecr",
    }
}
