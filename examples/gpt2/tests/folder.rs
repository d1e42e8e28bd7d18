//! Writes a small model of random weights, whose tokens are bytes.

use std::fs;
use std::path::PathBuf;

use clap::Parser;
use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::{Map, json};
use tempfile::TempDir;

use crate::command::{self, Options};
use crate::weights::{Config, Weights};

pub const POSITIONS: usize = 80;

pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self::of(128, 2)
    }

    pub fn of(width: usize, layers: usize) -> Self {
        let folder = Self(TempDir::with_prefix("petit modèle ").unwrap());
        let config = json!({
            "n_embd": width, "n_head": width / 64, "n_layer": layers, "n_positions": POSITIONS, "vocab_size": 256,
            "layer_norm_epsilon": 1e-5, "eos_token_id": 9999, "activation_function": "gelu_new",
        });
        fs::write(folder.path("config.json"), config.to_string()).unwrap();
        fs::write(folder.path("tokenizer.json"), tokenizer()).unwrap();
        fs::write(folder.path("model.safetensors"), tensors(width, layers)).unwrap();
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn edit(&self, name: &str, old: &str, new: &str) {
        let text = fs::read_to_string(self.path(name)).unwrap();
        assert!(text.contains(old), "{text}");
        fs::write(self.path(name), text.replacen(old, new, 1)).unwrap();
    }

    pub fn weights(&self) -> Weights {
        let read = |name| fs::read(self.path(name)).unwrap();
        Weights::parse(Config::parse(&read("config.json")).unwrap(), &read("model.safetensors"))
            .unwrap()
    }

    /// Runs the command with `--check`, and gives its tokens and its text.
    pub fn run(&self, prompt: &str, count: usize) -> anyhow::Result<(Vec<u32>, String)> {
        let (folder, count) = (self.0.path().to_str().unwrap(), count.to_string());
        let options =
            Options::parse_from(["gpt2", prompt, "--check", "--model", folder, "-n", &count]);
        let mut text = Vec::new();
        Ok((command::run(&options, &mut text)?, String::from_utf8(text)?))
    }

    #[track_caller]
    pub fn refuses(&self, prompt: &str, words: &str) {
        let error = format!("{:#}", self.run(prompt, 1).unwrap_err());
        assert!(error.contains(words), "{error}");
    }
}

/// Byte-level BPE with no merges. It spells each byte that is not printable as a letter from U+0100 on.
fn tokenizer() -> String {
    let mut spare = '\u{100}'..;
    let vocab = Map::from_iter((0..=255_u8).map(|byte| {
        let is_printable = matches!(byte, b'!'..=b'~' | 0xa1..=0xac | 0xae..);
        let letter = if is_printable { char::from(byte) } else { spare.next().unwrap() };
        (letter.to_string(), byte.into())
    }));
    let bytes = json!({ "type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true });
    let model = json!({ "type": "BPE", "vocab": vocab, "merges": [] });
    json!({ "version": "1.0", "added_tokens": [], "pre_tokenizer": bytes, "decoder": bytes, "model": model }).to_string()
}

/// The positions outweigh the tokens' embeddings, or else the model would soon repeat one token.
fn tensors(width: usize, layers: usize) -> Vec<u8> {
    let (mut random, mut all) = (fastrand::Rng::with_seed(1), Vec::new());
    let mut add = |name: String, shape: &[usize], mean: f32, spread: f32| {
        let values =
            (0..shape.iter().product()).map(|_: usize| mean + spread * (2.0 * random.f32() - 1.0));
        all.push((name, shape.to_vec(), Vec::from_iter(values.flat_map(f32::to_le_bytes))));
    };
    add("wte.weight".into(), &[256, width], 0.0, 0.3);
    add("wpe.weight".into(), &[POSITIONS, width], 0.0, 3.0);
    let norms = (0..layers).flat_map(|layer| [1, 2].map(|norm| format!("h.{layer}.ln_{norm}")));
    for name in norms.chain(["ln_f".into()]) {
        add(format!("{name}.weight"), &[width], 1.0, 0.3);
        add(format!("{name}.bias"), &[width], 0.0, 0.2);
    }
    for layer in 0..layers {
        for (name, inputs, outputs) in
            [("attn.c_attn", 1, 3), ("attn.c_proj", 1, 1), ("mlp.c_fc", 1, 4), ("mlp.c_proj", 4, 1)]
        {
            let (inputs, outputs) = (inputs * width, outputs * width);
            add(
                format!("h.{layer}.{name}.weight"),
                &[inputs, outputs],
                0.0,
                2.0 / (inputs as f32).sqrt(),
            );
            add(format!("h.{layer}.{name}.bias"), &[outputs], 0.0, 0.2);
        }
    }
    let views = all.iter().map(|(name, shape, bytes)| {
        (name, TensorView::new(Dtype::F32, shape.clone(), bytes).unwrap())
    });
    safetensors::serialize(views, None).unwrap()
}
