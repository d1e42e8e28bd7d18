//! clippy and rust-analyzer see kernels as they see other code.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};
use warplift_test_support::{Project, Run};

use crate::{assert_has, package, plain, program};

/// A use of each macro that `program` lacks.
const MORE: &str = r#"
#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
pub struct Pair(pub u32, pub u32);

#[device]
pub fn lane() -> u32 {
    let lane: u32;
    // SAFETY: it only reads a register.
    unsafe { warplift::ptx_asm!("mov.u32 %0, %%laneid;", out("=r") lane) };
    lane
}

#[cuda_module]
pub mod more {
    use super::*;

    #[constant]
    static BIAS: ConstantMemory<u32> = ConstantMemory::new(1);

    #[kernel]
    #[launch_bounds(64)]
    #[launch_contract(domain = 1, requires = (pairs.len() >= n))]
    pub fn map<F: Fn(Pair) -> u32 + Copy>(f: F, n: u32, pairs: &[Pair], mut out: DisjointSlice<u32>) {
        if let Some((element, index)) = out.get_mut_indexed() {
            #[unroll]
            for i in 0..4 {
                *element += f(pairs[index.get()]) + BIAS.get() + lane() + i;
            }
            gpu_printf!("{}", n);
        }
    }
}
"#;

/// Checks that what the macros write draws no lint, and that a kernel's own code does.
fn lints(project: &Project, clippy: impl Fn(&str) -> Command) {
    let strict = "clippy --all-targets --message-format short -- -D warnings -D clippy::pedantic \
        -A clippy::wildcard_imports -A clippy::must_use_candidate -A clippy::missing_panics_doc";
    project.write("src/main.rs", program("x[0]") + MORE);
    clippy(strict).succeeds();
    project.write("src/main.rs", program("x[0].clone()"));
    assert_has(&clippy(strict).fails().stderr, "src/main.rs:10:24: error: using `clone`");
}

mod full {
    use super::*;

    #[test]
    #[ignore = "builds the library again: run `cargo xtask test-full`"]
    fn clippy_with_the_setting_for_plain_cargo() {
        let project = package("linted", "x[0]");
        plain::configure(&project);
        lints(&project, |args| plain::cargo(&project, args));
    }
}

#[test]
#[ignore = "builds the library again: run `cargo xtask test-builds`"]
fn clippy_with_no_set_up() {
    let project = package("linted-bare", "x[0]");
    lints(&project, |args| project.cargo(args));
}

/// A language server, with `src/main.rs` open.
struct Server {
    child: Child,
    replies: BufReader<ChildStdout>,
    file: String,
    text: String,
    count: u32,
}

impl Server {
    fn start(project: &Project) -> Self {
        let mut command = project.command("rust-analyzer".as_ref(), "");
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let replies = BufReader::new(child.stdout.take().unwrap());
        let root = format!("file://{}", project.folder.display());
        let file = format!("{root}/src/main.rs");
        let mut this = Self { child, replies, file, text: String::new(), count: 0 };
        let capabilities = json!({ "experimental": { "serverStatusNotification": true } });
        // These only save time.
        let options = json!({ "checkOnSave": false, "cachePriming": { "enable": false } });
        let params = json!({ "rootUri": root, "capabilities": capabilities, "initializationOptions": options });
        this.ask("initialize", params);
        this.send(json!({ "method": "initialized", "params": {} }));
        let status = this.receive(|message| message["params"]["quiescent"] == true);
        assert_eq!(status["params"]["health"], "ok", "{status}");
        let document = json!({ "uri": this.file, "languageId": "rust", "version": 0, "text": "" });
        this.send(
            json!({ "method": "textDocument/didOpen", "params": { "textDocument": document } }),
        );
        this
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        let body = message.to_string();
        let input = self.child.stdin.as_mut().unwrap();
        write!(input, "Content-Length: {}\r\n\r\n{body}", body.len()).unwrap();
    }

    fn receive(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            let header = (&mut self.replies).lines().map(Result::unwrap);
            let header: String = header.take_while(|line| !line.is_empty()).collect();
            let len = header.strip_prefix("Content-Length: ");
            let len = len.expect("run `rustup component add rust-analyzer rust-src`");
            let body = (&mut self.replies).take(len.parse().unwrap());
            let message = serde_json::from_reader(body).unwrap();
            if wanted(&message) {
                return message;
            }
        }
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.count += 1;
        let id = self.count;
        self.send(json!({ "id": id, "method": method, "params": params }));
        let reply = self.receive(|message| message["id"] == id && message["method"].is_null());
        reply.get("result").unwrap_or_else(|| panic!("{reply}")).clone()
    }

    fn edit(&mut self, text: String) {
        let document = json!({ "uri": self.file, "version": self.count });
        let params = json!({ "textDocument": document, "contentChanges": [{ "text": text }] });
        self.send(json!({ "method": "textDocument/didChange", "params": params }));
        self.text = text;
    }

    /// Asks about the place just after the last `before` in the file.
    fn after(&mut self, before: &str, method: &str) -> Value {
        let start = &self.text[..self.text.rfind(before).unwrap() + before.len()];
        let (line, text) = start.split('\n').enumerate().last().unwrap();
        let position = json!({ "line": line, "character": text.len() });
        let params = json!({ "textDocument": { "uri": self.file }, "position": position });
        self.ask(&format!("textDocument/{method}"), params)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

#[test]
#[ignore = "needs rust-analyzer: run `cargo xtask test-builds`"]
fn rust_analyzer_checks_completes_and_navigates_with_no_set_up() {
    let project = package("analysed", "x[0]");
    let mut server = Server::start(&project);

    server.edit(program("x[0]"));
    assert_eq!(server.after("", "diagnostic")["items"], json!([]));
    assert_has(&server.after("*elem", "hover").to_string(), "element: &mut u32");
    assert_has(&server.after("module.", "completion").to_string(), "compute_checked");
    let definition = server.after("module.comp", "definition");
    assert_eq!(definition[0]["range"]["start"]["line"], 7, "{definition}");

    server.edit(program("x"));
    let found = server.after("", "diagnostic");
    assert_has(&found.to_string(), "expected u32, found &[u32]");
    assert_eq!(found["items"][0]["range"]["start"]["line"], 9, "{found}");

    // As while typing, the kernel does not parse.
    server.edit(program("x."));
    assert_has(&server.after("= x.", "completion").to_string(), "split_first");
    server.edit(program("thread::"));
    assert_has(&server.after("= thread::", "completion").to_string(), "sync_threads");
}
