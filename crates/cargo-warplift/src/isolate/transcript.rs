//! Separates what one test printed from what libtest printed around it.

#[derive(Default)]
pub struct Transcript {
    /// The test's name.
    pub name: String,
    /// libtest's line for it, such as `test add ... ok`.
    pub line: Option<String>,
    pub output: String,
    /// Why libtest failed it, such as that it didn't panic.
    pub notes: String,
    started: bool,
    /// How many bytes of the process's output have been seen, and the unfinished line among them.
    seen: usize,
    pending: Vec<u8>,
}

impl Transcript {
    pub fn new(name: String) -> Self {
        Self { name, ..Self::default() }
    }

    /// Reads the new lines in all that the process has printed.
    pub fn catch_up(&mut self, printed: &[u8]) {
        for piece in printed[self.seen..].split_inclusive(|&byte| byte == b'\n') {
            self.pending.extend(piece);
            if self.pending.pop_if(|byte| *byte == b'\n').is_some() {
                self.read_pending();
            }
        }
        self.seen = printed.len();
    }

    /// Reads the last line of a process that died in the middle of it.
    pub fn end(mut self) -> Self {
        if !self.pending.is_empty() {
            self.read_pending();
        }
        self
    }

    fn read_pending(&mut self) {
        let bytes = std::mem::take(&mut self.pending);
        let line = &*String::from_utf8_lossy(&bytes);
        let name = &*self.name;
        if self.line.is_some() {
            let framing = ["", "failures:", name, &format!("---- {name} stdout ----")];
            if !framing.contains(&line.trim()) && !line.starts_with("test result: ") {
                self.notes.extend([line, "\n"]);
            }
        } else if !self.started && ["", "running 1 test"].contains(&line) {
            self.started = !line.is_empty();
        } else if let Some(at) = [" ... ", " - should panic ... "]
            .iter()
            .find_map(|rest| line.rfind(&format!("test {name}{rest}")))
        {
            // The test's last output may lack a newline.
            self.output.extend((at > 0).then_some([&line[..at], "\n"]).into_iter().flatten());
            self.line = Some(line[at..].to_owned());
        } else {
            self.output.extend([line, "\n"]);
        }
    }
}
