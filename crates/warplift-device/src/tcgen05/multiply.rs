//! The forms of `tcgen05.mma`.

use crate::assembly::Joined;

macro_rules! contract {
    () => {
        "\n\n # Safety\n One thread calls it. The descriptors must match the matrices, which must be in \
        bounds, and left alone until a commit shows that the multiply is done."
    };
}

ptx_table! {
    /// Starts `d = a * b`, plus the old `d` if `enable_d`.
    #[doc = contract!()]
    unsafe (d_tmem: u32, a_desc: u64, b_desc: u64, idesc: u32, enable_d: bool) -> ()
        = Memory("tcgen05.mma.cta_group::" .. "[$0], $1, $2, $3, $4;") [needs(Tcgen05)] {
        tcgen05_mma_f16 "1.kind::f16", tcgen05_mma_f16_cg2 "2.kind::f16",
    }

    /// Starts `d = a * b`, plus the old `d` if `enable_d`. It ignores `a_desc`, as `a` is in tensor
    /// memory. `idesc` gives the exact types.
    #[doc = contract!()]
    unsafe (d_tmem: u32, a_tmem: u32, a_desc: u64, b_desc: u64, idesc: u32, enable_d: bool) -> ()
        = Memory("tcgen05.mma.ws.cta_group::1.kind::" .. "[$0], [$1], $3, $4, $5;") [needs(Tcgen05)] {
        tcgen05_mma_ws_f16 "f16", tcgen05_mma_ws_bf16 "f16", tcgen05_mma_ws_tf32 "tf32",
        tcgen05_mma_ws_e4m3 "f8f6f4", tcgen05_mma_ws_e5m2 "f8f6f4", tcgen05_mma_ws_e2m3 "f8f6f4",
        tcgen05_mma_ws_e3m2 "f8f6f4", tcgen05_mma_ws_e2m1 "f8f6f4",
    }
}

/// The multiplies that constants steer, for a macro to declare. A row has the middle constant, where
/// `a` lies, any further arguments, the opcode's start and end, and the operands after `b`.
#[doc(hidden)]
#[macro_export]
macro_rules! __tensor_multiplies {
    ($declare:ident) => {
        $declare! {
            tcgen05_mma_shared CTA_GROUP (a_desc: u64) () "" "" "$3, $4";
            tcgen05_mma_tensor CTA_GROUP (a_tmem: u32) () "" "" "$3, $4";
            tcgen05_mma_tensor_ashift CTA_GROUP (a_tmem: u32) () "" ".ashift" "$3, $4";
            tcgen05_mma_sp_shared CTA_GROUP (a_desc: u64) (metadata_tmem: u32)
                ".sp" "" "[$5], $3, $4";
            tcgen05_mma_sp_tensor CTA_GROUP (a_tmem: u32) (metadata_tmem: u32)
                ".sp" "" "[$5], $3, $4";
            tcgen05_mma_sp_tensor_ashift CTA_GROUP (a_tmem: u32) (metadata_tmem: u32)
                ".sp" ".ashift" "[$5], $3, $4";
            tcgen05_mma_ws_shared B_BUFFER (a_desc: u64) () ".ws" "" "$3, $4";
            tcgen05_mma_ws_tensor B_BUFFER (a_tmem: u32) () ".ws" "" "$3, $4";
            tcgen05_mma_ws_shared_zero_col_mask B_BUFFER (a_desc: u64) (zero_column_mask: u64)
                ".ws" "" "$3, $4, $5";
            tcgen05_mma_ws_tensor_zero_col_mask B_BUFFER (a_tmem: u32) (zero_column_mask: u64)
                ".ws" "" "$3, $4, $5";
            tcgen05_mma_ws_sp_shared B_BUFFER (a_desc: u64) (metadata_tmem: u32)
                ".ws.sp" "" "[$5], $3, $4";
            tcgen05_mma_ws_sp_tensor B_BUFFER (a_tmem: u32) (metadata_tmem: u32)
                ".ws.sp" "" "[$5], $3, $4";
            tcgen05_mma_ws_sp_shared_zero_col_mask B_BUFFER (a_desc: u64)
                (metadata_tmem: u32, zero_column_mask: u64) ".ws.sp" "" "[$5], $3, $4, $6";
            tcgen05_mma_ws_sp_tensor_zero_col_mask B_BUFFER (a_tmem: u32)
                (metadata_tmem: u32, zero_column_mask: u64) ".ws.sp" "" "[$5], $3, $4, $6";
        }
    };
}

const fn template(
    [start, end, operands]: [&str; 3],
    a_is_tensor: bool,
    [kind, middle, usage]: [u32; 3],
) -> Joined<128> {
    let is_stationary = matches!(start.as_bytes(), [b'.', b'w', ..]);
    assert!(kind < 4 && usage < 4, "the kind and the use of the collector are from 0 to 3");
    assert!(is_stationary || matches!(middle, 1 | 2), "a group has 1 or 2 blocks");
    assert!(middle < 4, "the buffer is from 0 to 3");
    assert!(end.is_empty() || usage < 2, "`ashift` can't fill or use the collector");
    let digit = ["0", "1", "2", "3"][middle as usize];
    let [group, matrix, buffer] = if is_stationary { ["1", "b", digit] } else { [digit, "a", ""] };
    let kind = [".kind::f16", ".kind::tf32", ".kind::f8f6f4", ".kind::i8"][kind as usize];
    let usage = ["::discard", "::lastuse", "::fill", "::use"][usage as usize];
    let matrices = if a_is_tensor { " [$0], [$1], $2, " } else { " [$0], $1, $2, " };
    #[rustfmt::skip]
    let parts = [
        "tcgen05.mma", start, ".cta_group::", group, kind, ".collector::", matrix, buffer, usage, end,
        matrices, operands, ";",
    ];
    Joined::of(&parts)
}

macro_rules! declare {
    ($(
        $name:ident $middle:ident ($a:ident: $a_ty:ty) ($($arg:ident: $ty:ty),*)
        $start:literal $end:literal $operands:literal;
    )*) => {$(
        call!(Tcgen05, concat!(stringify!($name), "::<0, 1, 0>"), (d, a, b, i, e $(, $arg)*));
        call!(Tcgen05, concat!(stringify!($name), "::<2, 2, 1>"), (d, a, b, i, e $(, $arg)*));
        #[doc = concat!(
            "`tcgen05.mma", $start, $end, "`, on sm_100a.\n\nStarts `d = a * b`, plus the old `d` if \
            `enable_d`. From 0, `KIND` is `f16`, `tf32`, `f8f6f4` or `i8`, and `USAGE` discards, last \
            uses, fills or uses the collector. A `CTA_GROUP` is 1 or 2; a `B_BUFFER` is from 0 to 3.",
            contract!()
        )]
        #[inline(always)]
        pub unsafe fn $name<const KIND: u32, const $middle: u32, const USAGE: u32>(
            d_tmem: u32, $a: $a_ty, b_desc: u64, idesc: u32, enable_d: bool, $($arg: $ty),*
        ) {
            // SAFETY: the caller's promise.
            unsafe {
                op!(stringify!($name),
                    ptx(Memory, const {
                        &template([$start, $end, $operands], <$a_ty>::BITS == 32, [KIND, $middle, USAGE])
                    }.text()).needs(Tcgen05),
                    (d_tmem => u32, $a => $a_ty, b_desc => u64, idesc => u32, enable_d => bool
                    $(, $arg => $ty)*) -> ())
            }
        }
    )*};
}

__tensor_multiplies!(declare);

/// What a multiply does with one of the four buffers that keep a `b` for later ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CollectorUsage {
    /// Keeps its `b` there.
    Fill(u8),
    /// Takes its `b` from there.
    Use(u8),
    /// Takes its `b` from there, and then discards it.
    LastUse(u8),
    /// Discards what is there.
    Discard(u8),
}

call!(Tcgen05, "tcgen05_mma_ws_f16_with_collector", (d, a, a_desc, b, i, e, collector));

/// [`tcgen05_mma_ws_f16`] with a collector. Panics if its buffer is past 3.
#[doc = contract!()]
#[inline(always)]
pub unsafe fn tcgen05_mma_ws_f16_with_collector(
    d_tmem: u32,
    a_tmem: u32,
    _a_desc: u64,
    b_desc: u64,
    idesc: u32,
    enable_d: bool,
    collector: CollectorUsage,
) {
    macro_rules! choose {
        ($($variant:ident $usage:literal $buffers:tt)*) => {
            match collector {
                $(CollectorUsage::$variant(buffer) => choose!(@buffer buffer, $usage, $buffers),)*
            }
        };
        (@buffer $buffer:ident, $usage:literal, [$($number:literal)*]) => {
            match $buffer {
                // SAFETY: the caller's promise.
                $($number => unsafe {
                    tcgen05_mma_ws_tensor::<0, $number, $usage>(d_tmem, a_tmem, b_desc, idesc, enable_d)
                },)*
                _ => panic!("there are four collector buffers"),
            }
        };
    }
    choose!(Discard 0 [0 1 2 3] LastUse 1 [0 1 2 3] Fill 2 [0 1 2 3] Use 3 [0 1 2 3]);
}
