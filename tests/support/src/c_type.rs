//! Spells the types of a driver's bindings in C++, to compare them with its header.

/// Rust's names for C's types.
pub const ALIASES: &str = "\
using c_char = char; using c_int = int; using c_uint = unsigned; using c_void = void;
using c_uchar = unsigned char; using c_ushort = unsigned short;
using c_ulonglong = unsigned long long; using usize = size_t; using f32 = float;
using u8 = uint8_t; using u32 = uint32_t; using u64 = uint64_t;
";

/// A Rust type as C++ spells it, given those aliases.
pub fn in_cpp(ty: &str) -> String {
    match (ty.strip_prefix("*mut "), ty.strip_prefix("*const ")) {
        (Some(pointee), _) => format!("{}*", in_cpp(pointee)),
        (_, Some(pointee)) => format!("{} const*", in_cpp(pointee)),
        _ => ty.into(),
    }
}
