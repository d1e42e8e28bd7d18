//! Rust's own LLVM has no SPIR-V back end, so this finds a system's `llc`, and runs it.

use std::io::Write;
use std::process::{Command, Output, Stdio};
use std::sync::OnceLock;

use crate::Diagnostic;

/// The version that the legaliser's output is tested with.
const LEAST_VERSION: u32 = 22;
const NAMES: [&str; 2] = ["llc-22", "llc"];

/// SPIR-V 1.2 is the newest that any OpenCL version requires.
pub const TRIPLE: &str = "spirv64v1.2-unknown-unknown";

/// An `llc` that has the SPIR-V back end.
#[derive(Debug)]
pub struct Llc {
    /// Its name on the `PATH`.
    pub name: &'static str,
    /// LLVM's version.
    pub version: String,
}

impl Llc {
    /// The first on the `PATH` that will do.
    pub fn find() -> Result<&'static Self, Diagnostic> {
        static FOUND: OnceLock<Result<Llc, String>> = OnceLock::new();
        let found = FOUND.get_or_init(|| {
            let mut reasons = Vec::new();
            let usable = NAMES
                .into_iter()
                .find_map(|name| Self::ask(name).map_err(|reason| reasons.push(reason)).ok());
            usable.ok_or_else(|| reasons.join(", and "))
        });
        found.as_ref().map_err(|reasons| {
            Diagnostic::error(format!(
                "`--arch spirv` needs `llc` from LLVM {LEAST_VERSION} or later, but {reasons}"
            ))
            .help("Debian and Ubuntu have it in `llvm-22`, and conda-forge in `llvm-tools`")
        })
    }

    fn ask(name: &'static str) -> Result<Self, String> {
        let output = Command::new(name).arg("--version").output();
        let output = output.map_err(|error| match error.kind() {
            std::io::ErrorKind::NotFound => format!("`{name}` is not on the PATH"),
            _ => format!("`{name}` does not run ({error})"),
        })?;
        Self::read(name, &String::from_utf8_lossy(&output.stdout))
    }

    fn read(name: &'static str, text: &str) -> Result<Self, String> {
        let version =
            text.split_once("LLVM version ").and_then(|(_, rest)| rest.split_whitespace().next());
        let version = version.ok_or(format!("`{name}` states no version"))?.to_owned();
        if version.split('.').next().and_then(|major| major.parse().ok()) < Some(LEAST_VERSION) {
            return Err(format!("`{name}` is version {version}"));
        } else if !text.split_whitespace().any(|word| word == "spirv64") {
            return Err(format!("`{name}` was built without the SPIR-V back end"));
        }
        Ok(Self { name, version })
    }

    /// Compiles a module's text to a file of this type, `obj` or `asm`, or gives the complaint.
    pub(super) fn compile(&self, text: &str, file_type: &str) -> Result<Vec<u8>, String> {
        let run = || -> std::io::Result<Output> {
            // Its optimisations would make illegal types again, and a driver has its own.
            let mut command = Command::new(self.name);
            command.args(["-O0", "-o", "-", "-filetype", file_type]);
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
            let mut child = command.spawn()?;
            // It reads all its input before it writes, and says so itself if it stopped short.
            let _ = child.stdin.take().expect("it was asked for").write_all(text.as_bytes());
            child.wait_with_output()
        };
        let output = run().map_err(|error| error.to_string())?;
        if !output.status.success() {
            let complaint = String::from_utf8_lossy(&output.stderr);
            let first = complaint.lines().next().unwrap_or_default();
            return Err(format!("{}: {first}", output.status));
        }
        Ok(output.stdout)
    }
}

#[cfg(test)]
mod tests {
    use super::Llc;

    #[test]
    fn says_why_an_llc_will_not_do() {
        let read = |text| Llc::read("llc", text).map(|llc| llc.version);
        assert_eq!(
            read("Debian LLVM version 22.1.8\n  spirv64 - SPIR-V 64-bit"),
            Ok("22.1.8".into())
        );
        assert_eq!(read("LLVM version 19.1.7\n  spirv64"), Err("`llc` is version 19.1.7".into()));
        assert!(
            read("LLVM version 23.0.0git\n  x86-64").unwrap_err().contains("without the SPIR-V")
        );
        assert!(read("").is_err());
    }
}
