//! Wrappers around LLVM's C API, which nothing outside this folder touches.
//!
//! [`Module`], [`Machine`] and [`Builder`] own what they wrap. [`Value`], [`Block`] and [`Type`] are
//! handles into a module or into the thread's one context, which lives as long as the process. A
//! handle dies with what it names, so none is kept across an erasure, a link or a run of LLVM's
//! passes: what must last is kept by name.

/// An enum of the C API's, by its numbers. The variant after `else` also stands for all the others.
macro_rules! numbered {
    ($(#[$doc:meta])* $enum:ident else $other:ident = $own:literal; $($name:ident = $number:literal,)*) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $enum { $other = $own, $($name = $number),* }

        impl $enum {
            pub(super) fn from_number(number: i32) -> Self {
                match number { $($number => Self::$name,)* _ => Self::$other }
            }
        }
    };
}

mod api;
mod atomic;
mod attribute;
mod builder;
mod constant;
mod control;
mod debug;
mod global;
mod instruction;
mod integer;
mod machine;
mod module;
mod types;
mod value;

use std::cell::RefCell;
use std::ffi::{CStr, CString};
use std::path::Path;
use std::ptr::null_mut;

pub use atomic::Update;
pub use attribute::Slot;
pub use builder::Builder;
pub use constant::Leaf;
pub use debug::{Frame, Scope};
pub use global::Linkage;
pub use instruction::{Block, Opcode, Ordering, Outcomes};
pub use integer::{Predicate, Relation};
pub use machine::Machine;
pub use module::Module;
pub use types::{Layout, Type, TypeKind};
pub use value::{Kind, Value};

use api::{Chars, Raw};

/// Loads the library, once in a process, and gives its major version.
pub fn load(path: &Path) -> Result<u32, libloading::Error> {
    // SAFETY: this is the library that rustc itself loads; its initialisers only register options.
    api::resolve(unsafe { libloading::Library::new(path) }?)?;
    let (mut major, mut minor, mut patch) = (0, 0, 0);
    api::LLVMGetVersion(&mut major, &mut minor, &mut patch);
    Ok(major)
}

/// Registers the back end of this name, such as `NVPTX`, and any further parts of it.
pub fn enable_back_end(name: &str, further: &[&str]) -> Result<(), libloading::Error> {
    (["TargetInfo", "Target", "TargetMC", "AsmPrinter"].iter().chain(further))
        .try_for_each(|part| api::initialise(&format!("LLVMInitialize{name}{part}")))
}

/// Sets LLVM's command-line options, which are process-wide: only the first call counts.
pub fn set_options(options: &[&str]) {
    static ONCE: std::sync::Once = std::sync::Once::new();
    ONCE.call_once(|| {
        let owned: Vec<_> = ["warplift"].iter().chain(options).map(|text| c_text(text)).collect();
        let args: Vec<_> = owned.iter().map(|text| text.as_ptr()).collect();
        api::LLVMParseCommandLineOptions(args.len() as _, args.as_ptr(), c"".as_ptr());
    });
}

/// Something that LLVM said while it worked. It can report an error and still return success.
pub struct Message {
    /// Whether it is an error rather than a warning.
    pub error: bool,
    /// Its text.
    pub text: String,
}

thread_local! {
    static MESSAGES: RefCell<Vec<Message>> = const { RefCell::new(Vec::new()) };
    static CONTEXT: Raw = {
        let context = api::LLVMContextCreate();
        api::LLVMContextSetDiscardValueNames(context, 1);
        api::LLVMContextSetDiagnosticHandler(context, collect, null_mut());
        context
    };
}

extern "C" fn collect(info: Raw, _: Raw) {
    // 0 is an error and 1 a warning; the rest are remarks.
    let severity = api::LLVMGetDiagInfoSeverity(info);
    if severity <= 1 {
        let text = take_message(api::LLVMGetDiagInfoDescription(info));
        MESSAGES.with_borrow_mut(|all| all.push(Message { error: severity == 0, text }));
    }
}

/// What LLVM has said since the last call.
pub fn take_messages() -> Vec<Message> {
    MESSAGES.take()
}

/// The errors since the last call, for a function that failed without saying why.
fn take_errors() -> String {
    let errors = take_messages().into_iter().filter(|message| message.error);
    errors.map(|message| message.text).collect::<Vec<_>>().join("; ")
}

fn context() -> Raw {
    CONTEXT.with(|context| *context)
}

fn c_text(text: &str) -> CString {
    CString::new(text).expect("our own names and options hold no NUL")
}

/// Copies bytes that LLVM owns.
fn copy_bytes(start: Chars, len: usize) -> Vec<u8> {
    if len == 0 {
        return Vec::new();
    }
    // SAFETY: LLVM gave this pointer and this length together, and nothing has changed since.
    unsafe { std::slice::from_raw_parts(start.cast::<u8>(), len) }.to_vec()
}

/// Copies the text that `get` returns, whose length it writes through its argument.
fn copy_text<N: Default + TryInto<usize>>(get: impl FnOnce(*mut N) -> Chars) -> String {
    let mut len = N::default();
    let start = get(&mut len);
    String::from_utf8_lossy(&copy_bytes(start, len.try_into().unwrap_or(0))).into_owned()
}

fn copy_c_text(text: Chars) -> String {
    // SAFETY: LLVM's messages end in a NUL.
    unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned()
}

/// Copies and frees a message that LLVM allocated.
fn take_message(message: Chars) -> String {
    if message.is_null() {
        return String::new();
    }
    let text = copy_c_text(message);
    api::LLVMDisposeMessage(message);
    text
}

/// Walks one of LLVM's linked lists. It looks one step ahead, so the current item may be erased.
fn list(first: Raw, next: fn(Raw) -> Raw) -> impl Iterator<Item = Raw> {
    let present = |raw: Raw| (!raw.is_null()).then_some(raw);
    std::iter::successors(present(first), move |&raw| present(next(raw)))
}
