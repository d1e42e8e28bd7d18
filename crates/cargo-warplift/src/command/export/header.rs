//! Writes the C and C++ header of a crate's kernels and device functions.
//!
//! Each name that comes from Rust gains a prefix or, for a parameter, a final underscore. So none is
//! a keyword or a macro of any header, and no list of those is needed.

use warplift_compiler::Names;
use warplift_compiler::interface::{Class, Function, Interface, Kernel, Param, Role, ValueType};

/// What every launcher calls.
const LAUNCH: &str = include_str!("../../../template/launch.h");

/// Rust's primitive types, and C's.
const PRIMITIVES: [(&str, &str); 15] = [
    ("()", "void"),
    ("bool", "bool"),
    ("char", "uint32_t"),
    ("f32", "float"),
    ("f64", "double"),
    ("i8", "int8_t"),
    ("i16", "int16_t"),
    ("i32", "int32_t"),
    ("i64", "int64_t"),
    ("isize", "ptrdiff_t"),
    ("u8", "uint8_t"),
    ("u16", "uint16_t"),
    ("u32", "uint32_t"),
    ("u64", "uint64_t"),
    ("usize", "size_t"),
];

pub fn write(name: &str, interface: &Interface) -> String {
    let mut header =
        Header { prefix: identifier(name), types: Vec::new(), taken: Names::default() };
    let launchers: String =
        interface.kernels.iter().map(|kernel| header.launcher(kernel)).collect();
    let functions: String =
        interface.functions.iter().map(|function| header.function(function)).collect();
    let types: String = header.types.iter().map(|(ty, name)| definition(ty, name)).collect();
    let guard = format!("WARPLIFT_EXPORT_{}", header.prefix);
    let mut text = format!(
        "/* The kernels and device functions of the Rust crate `{name}`, by `cargo warplift export`. */\n\
         #ifndef {guard}\n#define {guard}\n\n#include <stddef.h>\n#include <stdint.h>\n\
         #ifndef __cplusplus\n#include <assert.h>\n#include <stdalign.h>\n#include <stdbool.h>\n#endif\n\
         {types}"
    );
    if !launchers.is_empty() {
        text += &format!("\n{LAUNCH}{launchers}");
    }
    if !functions.is_empty() {
        text += &format!("\n#if defined(__CUDACC__) || defined(__CUDA__)\n{functions}\n#endif\n");
    }
    text + "\n#endif\n"
}

struct Header {
    prefix: String,
    /// The types that C has no name for, and ours.
    types: Vec<(ValueType, String)>,
    taken: Names,
}

fn parameter_name(param: &Param, taken: &mut Names) -> String {
    let part = match param.role {
        Role::Length => "_len",
        Role::Width => "_width",
        _ => "",
    };
    taken.claim(identifier(&param.name) + part) + "_"
}

impl Header {
    fn launcher(&mut self, kernel: &Kernel) -> String {
        let mut names = Names::default();
        let names: Vec<_> =
            kernel.params.iter().map(|param| parameter_name(param, &mut names)).collect();
        let (mut inputs, mut slices, mut arguments) = (String::new(), Vec::new(), String::new());
        for (index, (Param { role, ty, .. }, name)) in kernel.params.iter().zip(&names).enumerate()
        {
            let spelled = self.spell(ty);
            let (declared, access) = match role {
                Role::Input if spelled.ends_with('*') => (format!("{spelled}const *"), "input"),
                Role::Input => (format!("const {spelled}*"), "input"),
                Role::Shared => (spelled + "*", "shared"),
                Role::Output => (spelled + "*", "output"),
                Role::Value | Role::Length | Role::Width => (spelled, ""),
            };
            inputs += &format!(",\n    {declared}{name}");
            if access.is_empty() {
                arguments += &format!("&{name}, ");
            } else {
                let (len, size, align) = (&names[index + 1], ty.size, ty.align);
                arguments += &format!("&slices[{}].start, ", slices.len());
                slices.push(format!(
                    "{{(uintptr_t){name}, {len}, {size}, {align}, warplift_{access}}}"
                ));
            }
        }
        let (list, passed) = match slices.len() {
            0 => (String::new(), "NULL, 0".into()),
            len => (
                format!(
                    "    warplift_slice slices[] = {{\n        {},\n    }};\n",
                    slices.join(",\n        ")
                ),
                format!("slices, {len}"),
            ),
        };
        // A generic instance's entry ends in a hash, where its arguments read better.
        let own = match (kernel.name.split_once("_TID_"), kernel.path.split_once("::<")) {
            (Some((name, _)), Some((_, arguments))) => format!("{name}_{}", short(arguments)),
            _ => kernel.name.clone(),
        };
        let function = self.taken.claim(format!("{}_launch_{}", self.prefix, identifier(&own)));
        let entry = &kernel.name;
        let stack = kernel.stack_bytes.unwrap_or(0);
        let together = kernel.cooperative;
        format!(
            "\n{}static inline CUresult {function}(\n    CUmodule code, const CUlaunchConfig *config{inputs}) {{\n\
             {list}    void *arguments[] = {{{arguments}NULL}};\n    \
             return warplift_launch(code, \"{entry}\", config, arguments, {passed}, {stack}, {together});\n}}\n",
            comment(&kernel.path)
        )
    }

    fn function(&mut self, function: &Function) -> String {
        let mut names = Names::default();
        let params = function
            .params
            .iter()
            .map(|param| self.spell(&param.ty) + &parameter_name(param, &mut names));
        let params = params.collect::<Vec<_>>().join(", ");
        let result = self.spell(&function.result);
        let symbol = &function.symbols[0];
        let path = comment(&function.path);
        format!("\n{path}extern \"C\" __attribute__((device)) {result}{symbol}({params});\n")
    }

    /// What goes before a name to declare it with this type.
    fn spell(&mut self, ty: &ValueType) -> String {
        match (primitive(&ty.rust), ty.class) {
            (Some(known), Class::Pointer) => known,
            (Some(known), _) if ty.class != Class::Bytes => known,
            _ if ty.size == 0 => "void ".into(),
            (_, Class::Pointer) => "void *".into(),
            // A linked file has said that this enum or wrapper is a scalar.
            (_, Class::Bool) => "bool ".into(),
            (_, Class::Int) => format!("int{}_t ", 8 * ty.size),
            (_, Class::Uint) => format!("uint{}_t ", 8 * ty.size),
            (_, Class::Float) => if ty.size == 4 { "float " } else { "double " }.into(),
            _ => {
                let known = self.types.iter().position(|(known, _)| known == ty);
                let index = known.unwrap_or_else(|| {
                    let name =
                        self.taken.claim(format!("{}_type_{}", self.prefix, short(&ty.rust)));
                    self.types.push((ty.clone(), name));
                    self.types.len() - 1
                });
                format!("{} ", self.types[index].1)
            }
        }
    }
}

/// The same for a primitive type, or a pointer.
fn primitive(rust: &str) -> Option<String> {
    let pointers = [("*mut ", false), ("&mut ", false), ("*const ", true), ("&", true)];
    let pointer = pointers
        .iter()
        .find_map(|(start, only_read)| Some((rust.strip_prefix(start)?, *only_read)));
    let Some((pointee, only_read)) = pointer else {
        return PRIMITIVES.iter().find(|(name, _)| *name == rust).map(|(_, c)| format!("{c} "));
    };
    Some(match (primitive(pointee).unwrap_or("void ".into()), only_read) {
        (pointee, false) => pointee + "*",
        (pointee, true) if pointee.ends_with('*') => pointee + "const *",
        (pointee, true) => format!("const {pointee}*"),
    })
}

/// A struct of the type's size and alignment, unless the includer has made its name a macro.
fn definition(ty: &ValueType, name: &str) -> String {
    let (size, align) = (ty.size, ty.align);
    format!(
        "\n{}#ifndef {name}\ntypedef struct {name} {{\n    alignas({align}) unsigned char bytes[{size}];\n}} {name};\n#endif\n\
         static_assert(sizeof({name}) == {size} && alignof({name}) == {align},\n              \
         \"in Rust this type has {size} bytes, aligned to {align}\");\n",
        comment(&ty.rust)
    )
}

fn comment(text: &str) -> String {
    format!("/* {} */\n", text.replace("*/", "* /").replace("/*", "/ *"))
}

/// An identifier made of the last segment of each path in a type.
fn short(rust: &str) -> String {
    let paths = rust.split(|c: char| !c.is_alphanumeric() && !"_:".contains(c));
    let last: Vec<_> = paths.filter_map(|path| path.rsplit(':').next()).collect();
    identifier(&last.join("_"))
}

/// ASCII words with single underscores between them, as C++ reserves names that have more.
fn identifier(text: &str) -> String {
    let spelled = |c: char| if c.is_ascii() { c.into() } else { format!("u{:04x}", u32::from(c)) };
    let text: String = text.chars().map(spelled).collect();
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let name = words.collect::<Vec<_>>().join("_");
    if name.starts_with(char::is_alphabetic) { name } else { format!("n{name}") }
}
